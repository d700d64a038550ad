# shellcheck shell=bash
# Loaded by bats after it has defined "skip". Makes that fail the test when the solution, and not the tests, calls it.
# Only .bats files, bats's libraries, test_helper.bash, setup_suite.bash and files under test/ or tests/ may skip, and
# none that the entry point sources. Those are known by name alone, since the path that bash keeps for a script is
# relative to whatever folder it was sourced from.

# Prints the names of the entry point and of the scripts that it sources, directly or not.
runmoat_solution_names() {
    local names=("${RUNMOAT_ENTRY##*/}") at name
    for ((at = 0; at < ${#names[@]}; at++)); do
        echo "${names[at]}"
        while read -r name; do
            [[ " ${names[*]} " == *" $name "* ]] || names+=("$name")
        done < <(find /workspace -type f -name "${names[at]}" -exec grep -hE '(^|[;&|{ ])(source|\.) ' {} + |
            grep -oE '[-[:alnum:]_.]+\.(ba)?sh\b')
    done
}

runmoat_is_helper() {
    [[ $1 =~ (^|/)(tests?|test_helper|node_modules|bats-(core|assert|support|file|mock))/ ||
        $1 =~ (^|/)(test_helper|setup_suite)\.bash$ ]]
}

runmoat_is_called_by_tests() {
    local file
    for file in "${BASH_SOURCE[@]:2}"; do
        case $file in
        "$BATS_RUN_TMPDIR"/*.src | *.bats) return 0 ;; # bats runs a translated copy of each test file
        /usr/*) continue ;;
        esac
        [[ ! -e $file ]] || file=$(realpath -- "$file")
        [[ $'\n'$(runmoat_solution_names)$'\n' != *$'\n'"${file##*/}"$'\n'* ]] && runmoat_is_helper "$file" || return 1
    done
}

eval "runmoat_real_$(declare -f skip)"

skip() {
    if runmoat_is_called_by_tests; then
        runmoat_real_skip "$@"
    fi
    echo "The solution skipped this test, which only the tests may do." >&2
    exit 1
}
