# shellcheck shell=bash
# Reads the commands and their options from the binary's own --help.

# Usage: commands BINARY. Prints one a line; some have two words.
commands() {
    "$1" --help | sed -nE 's/^  ([a-z][-a-z]*( [a-z][-a-z]*)?) +[A-Z].*/\1/p'
}

# Usage: help_of BINARY COMMAND
help_of() {
    local words
    read -ra words <<<"$2"
    "$1" "${words[@]}" --help
}

# Reads a command's help, and prints a line for each option: LETTER|NAME|VALUE|MEANING.
options() {
    sed -nE '/^Options:$/,$ s/^  (-(.),|   ) --([-a-z0-9]+) ([^ ]*) +(.*)/\2|\3|\4|\5/p'
}
