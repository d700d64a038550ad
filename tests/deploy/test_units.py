"""The systemd units, as text and as systemd-analyze sees them. slow/test_units.py runs them."""

import re
import subprocess

import pytest

from tests.support.stack import ROOT

CONFINED = ("notary", "bridge", "agent", "dashboard", "canary", "verify", "migrate")


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    folder = tmp_path_factory.mktemp("units")
    subprocess.run([ROOT / "deploy/systemd/units.sh", folder], check=True)
    for path in folder.iterdir():
        path.write_text(path.read_text().replace("@PREFIX@", "/usr"))
    return folder


def values(path, name):
    return re.findall(rf"^{name}=(.*)", path.read_text(), re.MULTILINE)


def test_each_has_a_user_and_a_login_of_its_own(units):
    made = re.findall(r"^u (\S+)", (ROOT / "deploy/systemd/sysusers.conf").read_text(), re.MULTILINE)
    made.remove("runmoat-worker")  # its unit starts as root, and the worker becomes this user itself
    assert [values(units / f"runmoat-{name}.service", "User") for name in CONFINED] == [[user] for user in made]
    logins = [login for path in units.glob("*.service") for login in values(path, "LoadCredential")]
    assert len(set(logins)) == len(logins) == len(CONFINED) + 1
    owners = [path.name for path in units.iterdir() if "admin.url" in path.read_text()]
    assert owners == ["runmoat-migrate.service"]


def test_the_worker_owns_its_cgroups_and_drains(units):
    unit = units / "runmoat-worker.service"
    wanted = {"Delegate": "yes", "TasksMax": "infinity", "KillMode": "mixed", "Restart": "on-failure"}
    assert {name: values(unit, name)[-1] for name in wanted} == wanted


def test_only_what_reads_or_writes_anchors_may_ask_for_cloud_credentials(units):
    allowed = [
        path.stem
        for path in sorted(units.glob("*.service"))
        if "169.254.169.254" not in "".join(values(path, "IPAddressDeny")) and not values(path, "PrivateNetwork")
    ]
    assert allowed == ["runmoat-dns", "runmoat-notary", "runmoat-verify"]  # the first is behind its own filter


def test_every_unit_that_denies_the_metadata_service_can_still_be_given_dns(units):
    denying = [path for path in units.glob("*.service") if values(path, "IPAddressDeny")]
    assert len(denying) == 7
    for path in denying:
        assert values(path, "Slice") == values(units / "runmoat-dns.service", "Slice")
        assert "runmoat-dns.service" in values(path, "Wants")[0] and "runmoat-dns.service" in values(path, "After")[0]
        assert "fd20:ce::254" in values(path, "IPAddressDeny")[0] and not values(path, "IPAddressAllow")


def test_the_bridge_alone_has_a_capability_and_only_for_port_443(units):
    granted = {path.stem: found for path in units.iterdir() if (found := values(path, "AmbientCapabilities"))}
    assert granted == {"runmoat-bridge": ["CAP_NET_BIND_SERVICE"]}
    assert values(units / "runmoat-bridge.service", "CapabilityBoundingSet") == ["", "CAP_NET_BIND_SERVICE"]
    assert values(units / "runmoat-bridge.service", "SocketBindDeny") == ["1-442", "444-1023"]


@pytest.mark.parametrize(
    ("name", "most"),
    [*((name, 2.0) for name in CONFINED if name != "agent"), ("agent", 3.0), ("reap", 3.0), ("worker", 8.2)],
)
def test_exposure_stays_low(units, name, most):
    command = ["systemd-analyze", "security", "--offline=true", units / f"runmoat-{name}.service"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= most


@pytest.mark.parametrize(
    ("name", "when"),
    [
        ("canary", "Mon *-*-* 00:00:00"),
        ("verify", "*-*-* 03:00:00"),
        ("reap", "*-*-* *:*:00"),
        ("image", "Sun *-*-* 04:00:00"),
    ],
)
def test_timers_keep_their_schedules(units, name, when):
    command = ["systemd-analyze", "calendar", *values(units / f"runmoat-{name}.timer", "OnCalendar")]
    assert f"Normalized form: {when}\n" in subprocess.run(command, check=True, capture_output=True, text=True).stdout
