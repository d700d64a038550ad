#!/bin/bash
# Prints the completion for bash: completer.sh, and a table of the binary's commands. Usage: completion.sh BINARY
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=deploy/help/help.sh
source "$here/help.sh"

cat "$here/completer.sh"
printf '\ndeclare -gA _runmoat_commands=(\n'
commands "$1" | while read -r command; do
    forms=$(help_of "$1" "$command" | options | cut -d'|' -f2 | sed 's/^/--/' | paste -sd' ')
    echo "    [${command@Q}]=${forms@Q}"
done
printf ')\n'
