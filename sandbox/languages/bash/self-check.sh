# shellcheck shell=bash
# The option --self-check of mode "test". bash reads this before the entry point. It adds a line to /build/report for each
# place where the script tests something in a way that can make it fail, and run-tests.sh adds those up.

unset BASH_ENV
mapfile -t __runmoat_lines <"$0"

# The arguments are the command that is about to run, and its line.
__runmoat_note() {
    local place=$2 near="${__runmoat_lines[*]:$2-1:3}" fails='\b(exit|return)[[:space:]]+([1-9]|"?\$)|\bfail'

    [[ ${BASH_SOURCE[1]} == "$0" ]] || return 0
    if [[ $1 =~ ^exit(\ 0)?$ && $BASH_SUBSHELL == 1 && ${__runmoat_lines[*]:$2} =~ \[\ |\(\(|assert|check ]] &&
        [[ ${FUNCNAME[1]} == main ]]; then
        echo early >>/build/report
    fi
    [[ $1 =~ ^(\[\[?|test)\ .*\$|^\(\(|^(diff|cmp|grep)\  ]] || return 0
    if [[ ${FUNCNAME[1]} =~ assert|check|expect ]]; then
        place=${BASH_LINENO[1]}
    elif [[ ! $near =~ $fails && ($- != *e* || ${__runmoat_lines[$2 - 1]} =~ ^[[:space:]]*(if|elif|while|until|for)|\|\||\&\&) ]]; then
        return 0
    fi
    [[ $'\n'$(</build/report)$'\n' == *$'\n'"line $place"$'\n'* ]] || echo "line $place" >>/build/report
}

set -o functrace
__runmoat_command=
# The note is made in a subshell, so that it changes nothing of the script's, such as BASH_REMATCH. The trap is one line,
# since each further one would add to LINENO.
trap '[[ $BASH_COMMAND != @(\[*|\(\(*|test\ *|diff\ *|cmp\ *|grep\ *|exit*) ]] || { __runmoat_command=$BASH_COMMAND; (trap - DEBUG; __runmoat_note "$__runmoat_command" "$LINENO"); }' DEBUG
