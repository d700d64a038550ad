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

# Prints those of these Debian packages that the host lacks.
missing_packages() {
    local package
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || echo "$package"
    done
}

apt_install() {
    say "Installing with apt-get, as root: $*"
    as_root apt-get update -q || say "apt-get update failed for some source; trying with the lists at hand"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "$@"
}
