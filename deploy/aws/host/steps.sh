# shellcheck shell=bash
# The steps of bootstrap.sh. Each can be repeated, also after an interruption.

notes=/var/lib/runmoat-aws

# The host ids that containers are mapped to: first_host_id's default, and room for 256 workers.
first_host_id=1879048192
host_ids=$((256 * 8192))

# Usage: put PATH. Writes standard input there, if it differs, and notes that the processes are out of date.
put() {
    local text
    text=$(cat)
    [[ ! -f $1 || $(<"$1") != "$text" ]] || return 0
    touch "$notes/outdated"
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "$text" >"$1.new"
    mv "$1.new" "$1"
}

# Usage: once RELEASE-URL FILE STEP. Downloads and checks the file and gives it to the step, unless that has been done.
once() {
    local sum
    sum=$(grep " $2\$" SHA256SUMS)
    [[ ! -f $notes/$2.done || $(<"$notes/$2.done") != "$sum" ]] || return 0
    say "Installing $2"
    curl -fsS --retry 10 -o "$notes/$2" "$1/$2" || die "could not download $1/$2" "Upload the whole release."
    (cd "$notes" && sha256sum --status --check <<<"$sum") ||
        die "$1/$2 is not the file that the release names" "Upload the release again."
    "$3" "$notes/$2"
    echo "$sum" >"$notes/$2.done"
    rm "$notes/$2"
}

install_packages() {
    local try
    rpm --quiet -q "$@" && return
    # Soon after boot, something else may hold rpm's lock.
    for try in 1 2 3 4 5; do
        dnf install -q -y "$@" && return
        sleep $((try * 3))
    done
    die "dnf could not install $*"
}

install_authorities() {
    put /etc/runmoat/rds-ca.pem <"$1"
}

# It also restarts what is running.
install_runmoat() {
    rm -rf "$notes/runmoat"
    mkdir "$notes/runmoat"
    tar -C "$notes/runmoat" -xzf "$1" --strip-components=1
    "$notes/runmoat/install.sh" /usr/local
    rm -rf "$notes/runmoat"
}

# runsc looks for its other programs beside itself, and runs them as an unprivileged user.
install_gvisor() {
    touch "$notes/outdated"
    tar -C /usr/local/bin -xjf "$1" --no-same-owner --no-same-permissions --no-overwrite-dir
}

install_image() {
    local digest
    digest=$(runmoat image import "$1")
    runmoat image use "$digest"
}

# Containers have no route, so this is a second wall for them. None of runmoat's services starts without it.
block_metadata() {
    systemd-sysusers --inline 'u runmoat-control - "runmoat control" /nonexistent'
    put /etc/systemd/system/block-metadata.service <block-metadata.service
    put /etc/systemd/system/runmoat-.service.d/aws.conf <services.conf
    systemctl daemon-reload
    systemctl reload-or-restart block-metadata.service
}

# The worker does the mapping. The entries keep useradd and other container runtimes from handing out the same ids.
reserve_host_ids() {
    local file last=$((first_host_id + host_ids - 1)) line=runmoat-containers:$first_host_id:$host_ids taken
    touch /etc/subuid /etc/subgid
    taken=$(awk -F: -v first=$first_host_id -v last=$last -v own=$line '
        FILENAME ~ /sub/ ? $0 != own && $2 <= last && $2 + $3 > first : $3 >= first && $3 <= last {
            print $1 " in " FILENAME; exit
        }' /etc/passwd /etc/group /etc/subuid /etc/subgid)
    [ -z "$taken" ] || die "$taken has host ids that containers need, $first_host_id to $last" "Give it others."
    for file in /etc/subuid /etc/subgid; do
        grep -qxF $line $file || echo $line >>$file
    done
    if [ "$(sysctl -n user.max_user_namespaces)" -lt 8192 ]; then
        put /etc/sysctl.d/60-runmoat.conf <<<'user.max_user_namespaces = 8192'
        sysctl -q -p /etc/sysctl.d/60-runmoat.conf
    fi
}

prepare_control() {
    local unit
    ./as_owner.py runmoat migrate
    ./as_owner.py psql -Xq -v ON_ERROR_STOP=1 -c 'set client_min_messages = warning' \
        -c 'grant runmoat_admin, runmoat_auditor, runmoat_user to current_user'
    for unit in runmoat-control.{service,timer}; do
        put "/etc/systemd/system/$unit" <"$unit"
    done
    systemctl daemon-reload
    systemctl --quiet enable --now runmoat-control.timer
}

# Usage: is_ready NAME. Whether the process that now runs has written its unit's RUNMOAT_READY_FILE.
is_ready() {
    systemctl --quiet is-active "runmoat-$1.service" && [ -e "/run/runmoat-$1/ready" ]
}

# Usage: start_processes NAME...
start_processes() {
    local name deadline=$((SECONDS + 300))
    for name in "$@"; do
        [ ! -e "$notes/outdated" ] || systemctl try-restart "runmoat-$name.service"
    done
    rm -f "$notes/outdated"
    systemctl --quiet enable --now runmoat.target
    for name in "$@"; do
        until is_ready "$name"; do
            if [ $SECONDS -gt $deadline ]; then
                journalctl --no-pager --lines=20 --unit="runmoat-$name.service" >&2
                die "the $name did not become ready" "Its log is above."
            fi
            sleep 1
        done
    done
}
