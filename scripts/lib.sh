# shellcheck shell=bash
# Shared by the scripts in this folder.

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf 'error: %s\n' "$1" >&2
    [ $# -lt 2 ] || printf 'hint: %s\n' "$2" >&2
    exit 1
}

# Runs a command as root, keeping the RUNMOAT_* settings.
as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
        return
    fi
    command -v sudo >/dev/null || die "this step needs root, and sudo is not installed" "Run it as root."
    local kept
    kept=$(compgen -e RUNMOAT_ | paste -sd,) || true
    sudo ${kept:+"--preserve-env=$kept"} -- "$@"
}

# Prints the package names in a list file.
package_names() {
    grep -Ev '^(#|$)' "$@" -h
}
