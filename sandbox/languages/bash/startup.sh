# shellcheck shell=bash
# bash reads this before each script of a dry run or an interactive run, or of a workspace that has a script with CRs or a byte-order mark.

# shellcheck disable=SC2142 # the aliases pass on their caller's arguments
if [[ -n ${RUNMOAT_CLEAN_SOURCED-} ]]; then
    # A function would make the sourced file's declarations local, so these are aliases.
    shopt -s expand_aliases
    alias source='builtin source /opt/runmoat/languages/bash/source-cleaned.sh "$#" "$@"'
    alias .='builtin source /opt/runmoat/languages/bash/source-cleaned.sh "$#" "$@"'
fi

# "read -p" shows its prompt only when it reads from a terminal. Here the run's own input stands for one.
if [[ -n ${RUNMOAT_INTERACTIVE-} && -p /dev/stdin ]]; then
    if [[ $RUNMOAT_INTERACTIVE == 1 ]]; then
        exec {RUNMOAT_INTERACTIVE}<&0
        RUNMOAT_INTERACTIVE=/dev/fd/$RUNMOAT_INTERACTIVE
    fi
    runmoat_show_prompt() {
        local OPTIND=1 OPTARG option
        while getopts :a:d:i:n:N:p:t:u:eErs option; do
            [[ $option != p || ! /dev/stdin -ef $RUNMOAT_INTERACTIVE ]] || printf '%s' "$OPTARG" >&2
        done
    }
    read() {
        runmoat_show_prompt "$@"
        # shellcheck disable=SC2162 # the options are the caller's
        builtin read "$@"
    }
fi

# The runner of a dry run makes this file. It also notes each search that reaches the last folder of PATH, in any program.
if [[ -w /build/missing-commands ]]; then
    command_not_found_handle() {
        printf '%s\n' "$1" >>/build/missing-commands
        printf '%s: line %s: %s: command not found\n' "${BASH_SOURCE[1]-$0}" "${BASH_LINENO[0]}" "$1" >&2
        return 127
    }

    # Asking whether a command exists is not calling it, so these searches stop short of that folder.
    type() { PATH=${PATH//:\/build\/end-of-path/} builtin type "$@"; }
    hash() { PATH=${PATH//:\/build\/end-of-path/} builtin hash "$@"; }
    which() { PATH=${PATH//:\/build\/end-of-path/} builtin command which "$@"; }
    command() {
        if [[ ${1-} == -*[vV]* ]]; then
            PATH=${PATH//:\/build\/end-of-path/} builtin command "$@"
        else
            builtin command "$@"
        fi
    }
fi
