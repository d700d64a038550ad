"""What the units may reach and listen on, under a real systemd, in a network that has no way out.

The metadata service is a stand-in that is also the DNS server, as Google Cloud's is.
"""

import subprocess

import pytest

from tests.deploy.slow.guest import Guest
from tests.support.stack import ROOT

METADATA = {"169.254.169.254": "169.254.169.254", "fd20:ce::254": "[fd20:ce::254]"}
DENIED = ("agent", "bridge", "canary", "dashboard", "image", "migrate", "worker")

# Answers every question for an IPv4 address with 192.0.2.7, and every request on port 80 with a listing.
STAND_IN = """
import http.server, socket, threading
http.server.HTTPServer.address_family = socket.AF_INET6
threading.Thread(target=http.server.HTTPServer(("::", 80), http.server.SimpleHTTPRequestHandler).serve_forever).start()
server = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
server.bind(("::", 53))
while True:
    question, client = server.recvfrom(512)
    record = bytes.fromhex("c00c 0001 0001 00000000 0004 c0000207") if question[-3] == 1 else b""
    server.sendto(question[:2] + bytes([129, 128, 0, 1, 0, bool(record), 0, 0, 0, 0]) + question[12:] + record, client)
"""
ASK = """
getent ahostsv4 name.test >/dev/null && echo names
for host in {}; do curl -sgo /dev/null -m 0.5 "http://$host/" && echo metadata; done
""".format(" ".join(f"'{host}'" for host in METADATA.values()))
LISTEN = """
for port in 443 8420; do
    python3 -c "import socket; socket.create_server(('127.0.0.1', $port))" 2>/dev/null && echo $port
done
"""


@pytest.fixture
def host(tmp_path):
    subprocess.run([ROOT / "deploy/systemd/units.sh", tmp_path], check=True)
    with Guest() as guest:
        for unit in tmp_path.glob("*.service"):
            guest.write(f"/etc/systemd/system/{unit.name}", unit.read_text().replace("@PREFIX@", "/usr"))
        guest.write("/usr/share/runmoat/allow-dns.sh", (ROOT / "deploy/share/allow-dns.sh").read_text(), "755")
        guest.run("systemd-sysusers -", input=(ROOT / "deploy/systemd/sysusers.conf").read_text())
        guest.run("mkdir -p /var/lib/runmoat/local; cd $_; touch {admin,agent,bridge,canary,dashboard,worker}.url")
        for address in METADATA:
            guest.ip(f"address add {address} dev lo")
        guest.write("/srv/stand-in.py", STAND_IN)
        guest.run("systemd-run -u stand-in --working-directory=/srv python3 stand-in.py")
        guest.wait_until("curl -s http://127.0.0.1/", "the stand-in serves")
        yield guest


def use_resolver(host, address):
    host.write("/etc/resolv.conf", f"nameserver {address}\noptions timeout:1 attempts:1\n")


def as_unit(host, name, script):
    """The words that a script prints when it takes the place of a unit's program."""
    host.write("/srv/script", f"{script}\ntrue")
    host.write(
        f"/run/systemd/system/runmoat-{name}.service.d/test.conf",
        "[Service]\nType=oneshot\nRestart=no\nExecStart=\nExecStart=/bin/bash /srv/script\n"
        "StandardOutput=append:/srv/printed\n",
    )
    return host.run(
        f": >/srv/printed; systemctl daemon-reload; systemctl start runmoat-{name}; cat /srv/printed"
    ).split()


@pytest.mark.parametrize("address", METADATA)
def test_names_resolve_and_the_metadata_service_stays_closed(host, address):
    use_resolver(host, address)
    assert host.run(ASK).split() == ["names", "metadata", "metadata"]
    assert {name: as_unit(host, name, ASK) for name in DENIED} == dict.fromkeys(DENIED, ["names"])
    assert host.run(ASK).split() == ["names", "metadata", "metadata"]

    host.run("nft flush ruleset")
    assert as_unit(host, "worker", ASK) == ["names"]

    host.run("systemctl stop runmoat-dns; rm /etc/systemd/system/runmoat-dns.service; nft flush ruleset")
    assert as_unit(host, "worker", ASK) == []


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("rm /usr/sbin/nft", "Install nftables"),
        ("sed -i 's/cgroupv2 level 2/cgroupv2 level 1/' /usr/share/runmoat/allow-dns.sh", "the filter does not close"),
    ],
)
def test_without_a_filter_that_works_the_address_stays_denied(host, fault, said):
    use_resolver(host, "169.254.169.254")
    host.run(fault)
    assert as_unit(host, "bridge", ASK) == []
    assert said in host.journal()


def test_another_resolver_needs_no_filter(host):
    use_resolver(host, "127.0.0.1")
    assert as_unit(host, "bridge", ASK) == ["names"]
    assert host.run("nft list ruleset") == ""


def test_only_the_bridge_can_listen_on_port_443(host):
    use_resolver(host, "127.0.0.1")
    assert as_unit(host, "bridge", LISTEN) == ["443", "8420"]
    assert as_unit(host, "dashboard", LISTEN) == ["8420"]
