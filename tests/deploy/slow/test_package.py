"""The Debian package with the local stack, through its whole life."""

import json

from tests.deploy.slow.artifacts import has_node, install_package, later_package, runs_every_language
from tests.deploy.slow.guest import Guest

OURS = "ls -l /proc/[0-9]*/exe 2>/dev/null | grep -E 'runmoat|postgres|node'"


def status(guest):
    return json.loads(guest.run("runmoat status --json"))


def test_installing_twice_upgrading_and_purging_lose_nothing():
    with Guest(image=True, node=not has_node()) as guest:
        package = install_package(guest)
        guest.run("dpkg --verify runmoat; test -s /usr/share/man/man1/runmoat.1.gz; runmoat up")
        runs_every_language(guest)
        first = status(guest)
        assert "runmoat" in guest.run(f"curl -fsSL {first['dashboard_url']}")
        guest.write("/etc/runmoat/runmoat.conf", "slots = 7\n")
        key = guest.run("cat /var/lib/runmoat/local/notary/public.key")

        guest.run(f"dpkg -i {package}")
        assert status(guest)["workers"][0]["id"] == first["workers"][0]["id"]

        guest.run("runmoat up")
        before = status(guest)["workers"][0]["id"]
        assert '"runmoat up" replaces' in guest.attempt(f"dpkg -i {later_package(guest, package)}").stderr
        assert guest.run("runmoat run -l bash", input="echo between") == "between"
        guest.run("runmoat up")
        assert status(guest)["workers"][0]["id"] != before

        assert "/usr/bin/runmoat" in guest.attempt(OURS).stdout
        guest.run("apt-get purge -qy runmoat")
        assert guest.attempt(OURS).stdout == ""
        assert guest.run("find /usr -xdev -name '*runmoat*'") == ""

        guest.run(f"dpkg -i {package}; runmoat up")
        assert guest.run("runmoat logs last") == "between"
        assert status(guest)["workers"][0]["slots"] == 7
        assert guest.run("cat /var/lib/runmoat/local/notary/public.key") == key
        assert "5 runs" in guest.run("runmoat audit verify")
