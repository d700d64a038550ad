#!/bin/bash
# Prints assembly that puts the named files in the binary, in order, as the table that worker/common/assets.h declares.
set -euo pipefail

echo '.section .rodata'
i=0
for file in "$@"; do
    printf 'name%d: .asciz "%s"\ntext%d: .incbin "%s"\n.byte 0\n' $i "$file" $i "$file"
    i=$((i + 1))
done
printf '.section .data.rel.ro\n.balign 8\n.globl assets\nassets:\n'
for ((n = 0; n < i; n++)); do
    printf '.quad name%d, text%d\n' $n $n
done
printf '.quad 0, 0\n.section .note.GNU-stack,"",%%progbits\n'
