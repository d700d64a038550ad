"""The units, under a real systemd, with a database on another host."""

import json

import pytest

from tests.deploy.slow.artifacts import PROCESSES, install_package, later_package, runs_every_language
from tests.deploy.slow.guest import Guest
from tests.deploy.slow.servers import introduce
from tests.support.internals import OUTDATE_FUNCTIONS, OUTDATED_DIGEST, READ_FUNCTIONS_DIGEST

STATE = "/var/lib/runmoat/local"
# Runs until it is told to end: by the death of its child, which a test can bring about from outside.
HELD = "echo started; (exec -a held-by-test sleep 100); echo finished"
HELD_PIDS = "grep -las '^held-by-test' /proc/[0-9]*/cmdline | cut -d/ -f3"


@pytest.fixture(scope="module")
def host(network, postgres, certificate, webhook):
    with Guest(image=True, node=True) as guest:
        introduce(network.attach(guest), certificate)
        guest.package = install_package(guest)
        guest.write("/etc/runmoat/verify.env", "RUNMOAT_WEBHOOK_URL=https://hook.test:8443/\n", "600")
        guest.write("/etc/runmoat/runmoat.conf", "anchor_interval_s = 1\n")
        guest.run(f"runmoat init --database-url {postgres.url}; systemctl enable --now runmoat.target")
        guest.wait_until_ready(*PROCESSES)
        yield guest


def start_held(host, timeout_s=100):
    run_id = host.run(f"runmoat submit -l bash --timeout {timeout_s}", input=HELD)
    host.wait_until(f"{HELD_PIDS} | grep .", "the program runs")
    return run_id


def test_they_run_programs_and_serve(host):
    runs_every_language(host)
    host.run("curl -fsS http://127.0.0.1:8420/healthz")
    assert "runmoat" in host.run("curl -fsSL http://127.0.0.1:8421/")
    timers = host.run("systemctl list-timers --no-legend")
    assert [name for name in ("canary", "verify", "reap", "image") if f"runmoat-{name}.timer" in timers] == [
        "canary",
        "verify",
        "reap",
    ]


@pytest.mark.parametrize("name", [name for name in PROCESSES if name != "worker"])
def test_each_process_has_its_own_user_and_login_and_no_other(host, name):
    pid = host.show(f"runmoat-{name}", "MainPID")
    assert host.run(f"stat -c %U /proc/{pid}/task") == f"runmoat-{name}"
    status = dict(line.split(":\t") for line in host.run(f"cat /proc/{pid}/status").splitlines() if ":\t" in line)
    capabilities = 1 << 10 if name == "bridge" else 0  # CAP_NET_BIND_SERVICE
    assert (int(status["CapBnd"], 16), status["NoNewPrivs"], status["Seccomp"]) == (capabilities, "1", "2")
    secrets = f"{STATE}/*.url {STATE}/notary/key.pem /run/credentials/*/login /etc/runmoat/*.env"
    as_it = f"nsenter -m -t {pid} setpriv --reuid runmoat-{name} --regid runmoat-{name} --clear-groups"
    readable = host.run(f"for file in {secrets}; do ! {as_it} cat $file >/dev/null 2>&1 || echo $file; done")
    own = [f"{STATE}/notary/key.pem"] * (name == "notary") + [f"/run/credentials/runmoat-{name}.service/login"]
    assert readable.split() == own


def test_the_agents_unit_lets_it_confine_a_child_that_compiles(host):
    host.run("apt-get install -qy bubblewrap", online=True)
    confine = "/usr/bin/bwrap --unshare-all --unshare-user --share-net --new-session --cap-drop ALL --ro-bind / /"
    confine += " --proc /proc --dev /dev --tmpfs /tmp /opt/node/bin/node -p"
    host.run("systemctl cat runmoat-agent >/run/systemd/system/like-agent.service")
    host.write(
        "/run/systemd/system/like-agent.service.d/test.conf",
        f"[Service]\nType=oneshot\nRestart=no\nExecStart=\nExecStart={confine} "
        "'process.pid < 9 && new WebAssembly.Memory({initial: 1}) && 6 * 7'\n",
    )
    host.run("systemctl daemon-reload; systemctl start like-agent")
    host.wait_until("journalctl -o cat -t runmoat-agent | grep -x 42", "it has answered")


def test_the_canary_holds(host, postgres):
    host.run("systemctl start runmoat-canary")
    assert postgres.sql("select outcome from runmoat.canary_results order by checked_at desc limit 1") == "held"


def test_verification_calls_the_webhook_only_when_it_fails(host, webhook):
    host.wait_until(f"ls {STATE}/anchors/*", "there is an anchor")
    host.run("systemctl start runmoat-verify")
    assert webhook == []
    host.write(f"{STATE}/anchors/forged.checkpoint", "not a checkpoint")
    assert not host.succeeds("systemctl start runmoat-verify")
    host.run(f"rm {STATE}/anchors/forged.checkpoint")
    assert [message["event"] for message in webhook] == ["audit.faults"]


def test_the_reaper_ends_what_a_frozen_worker_holds(host):
    """The launcher is frozen too, since it would otherwise keep the deadline itself."""
    start_held(host, timeout_s=5)
    host.run("systemctl kill -s STOP runmoat-worker")
    try:
        host.wait_until(
            f'systemctl reset-failed; systemctl start runmoat-reap; [ -z "$({HELD_PIDS})" ]', "the reaper has ended it"
        )
    finally:
        host.run("systemctl kill -s CONT runmoat-worker")
    assert "its deadline has passed" in host.run("journalctl -u runmoat-reap")
    host.run("runmoat cancel last || true; runmoat logs --follow last || true")


def test_a_worker_that_was_told_to_drain_stays_stopped(host):
    host.run("runmoat workers drain --wait guest")
    host.wait_until("systemctl show -p SubState runmoat-worker | grep dead", "it has stopped")
    host.run("systemctl start runmoat-worker")
    host.wait_until_ready("worker")


def test_an_upgrade_migrates_and_lets_a_running_program_finish(host, postgres):
    later = later_package(host, host.package)
    pids = {name: host.show(f"runmoat-{name}", "MainPID") for name in PROCESSES}
    postgres.sql(OUTDATE_FUNCTIONS)
    run_id = start_held(host)
    host.run(f"dpkg -i {later}")
    assert postgres.sql(READ_FUNCTIONS_DIGEST) != OUTDATED_DIGEST
    host.wait_until("systemctl show -p ActiveState runmoat-worker | grep deactivating", "the worker drains")
    host.run(f"kill $({HELD_PIDS})")
    assert host.run(f"runmoat logs --follow {run_id}").split() == ["started", "finished"]
    for name, pid in pids.items():
        host.wait_until(f"systemctl show --value -p MainPID runmoat-{name} | grep -vxe 0 -e {pid}", "it is replaced")
    host.wait_until_ready(*PROCESSES)
    assert "attempt.lost" not in host.run(f"runmoat audit search --run {run_id} --json")


def test_removal_stops_everything_and_a_new_installation_goes_on(host):
    run_id = json.loads(host.run("runmoat run -l bash --json", input="echo kept"))["id"]
    pids = [host.show(f"runmoat-{name}", "MainPID") for name in PROCESSES]
    host.run("dpkg -r runmoat")
    assert [pid for pid in pids if host.succeeds(f"test -d /proc/{pid}")] == []
    assert (
        host.run("find /etc/systemd -name 'runmoat*'; systemctl list-units --no-legend --state=active 'runmoat*'") == ""
    )
    host.run(f"dpkg -i {host.package}; systemctl enable --now runmoat.target")
    host.wait_until_ready(*PROCESSES)
    assert host.run(f"runmoat logs {run_id}") == "kept"
    host.run("systemctl start runmoat-verify")
