# shellcheck shell=bash
# Completion for runmoat. _runmoat_commands maps each command to its options.

declare -gA _runmoat_commands

# Usage: _runmoat_offer WORD...
_runmoat_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "${COMP_WORDS[COMP_CWORD]}" | sort -u)
}

_runmoat() {
    local first=${COMP_WORDS[1]} command='' name words=()
    COMPREPLY=()
    for name in "${!_runmoat_commands[@]}"; do
        if [ "$COMP_CWORD" -eq 1 ]; then
            words+=("${name%% *}")
        elif [[ $COMP_CWORD -eq 2 && $name == "$first "* ]]; then
            words+=("${name#* }")
        elif [[ $name == "$first" || $name == "$first ${COMP_WORDS[2]}" ]]; then
            command=$name
        fi
    done
    if [ ${#words[@]} -gt 0 ]; then
        _runmoat_offer "${words[@]}" --help
    elif [[ -n $command && ${COMP_WORDS[COMP_CWORD]} == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        _runmoat_offer "${_runmoat_commands[$command]}"
    fi
}

# With nothing to offer, as for an operand or an option's value, the shell offers files.
complete -o default -F _runmoat runmoat
