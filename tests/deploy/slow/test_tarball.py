"""The tarball, on a host with an old glibc and none of runmoat's libraries."""

import json

import pytest

from tests.deploy.slow.artifacts import has_node, newest, runs_every_language
from tests.deploy.slow.guest import Guest
from tests.deploy.slow.servers import introduce

FOLDER = "/opt/a folder: of mine"


@pytest.fixture(scope="module")
def host(network, postgres):
    with Guest("old", image=True, node=not has_node()) as guest:
        network.attach(guest)
        assert guest.run("getconf GNU_LIBC_VERSION") == "glibc 2.31"
        assert guest.run("find /usr /lib -name crun -o -regex '.*lib\\(pq\\|uv\\|cjson\\|jwt\\|curl\\).*'") == ""
        guest.run(f"""
            mkdir '{FOLDER}'
            tar -C '{FOLDER}' --strip-components=1 -xf {guest.copy(newest("runmoat-*.tar.gz"))}
            ln -s '{FOLDER}/bin/runmoat' /usr/bin/
            runmoat init --database-url {postgres.url}?sslmode=require
            runmoat up
        """)
        yield guest


def worker(host):
    (found,) = json.loads(host.run("runmoat status --json"))["workers"]
    return found


def test_it_runs_where_it_was_unpacked_with_only_its_own_libraries(host):
    runs_every_language(host)
    assert "held" in host.run(f"cd '{FOLDER}/share'; ../bin/runmoat canary")
    port = json.loads(host.run("runmoat status --json"))["dashboard_url"].rsplit(":", 1)[1]
    ask = f"exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET /sign-in HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    assert host.run(ask).startswith("HTTP/1.1 200")
    pid = worker(host)["pid"]
    libraries = host.run(f"grep -o ' /.*\\.so.*' /proc/{pid}/maps | sort -u").splitlines()
    assert len(libraries) > 20
    assert [path for path in libraries if FOLDER not in path] == []
    assert host.run(f"cat /proc/{pid}/comm") == "runmoat"


def test_it_trusts_the_hosts_authorities_where_amazon_linux_keeps_them(host, certificate, webhook):
    alarm = "RUNMOAT_WEBHOOK_URL=https://hook.test:8443/ runmoat audit verify --key /missing"
    introduce(host, certificate, "/etc/elsewhere.crt")
    assert "could not call the webhook" in host.attempt(alarm).stderr
    introduce(host, certificate, "/etc/pki/tls/certs/ca-bundle.crt")
    host.attempt(alarm)
    assert [message["event"] for message in webhook] == ["audit.unfinished"]


def test_installing_twice_upgrading_and_uninstalling_lose_nothing(host):
    before = host.run("find /usr/local -type f")
    host.run("runmoat down; rm /usr/bin/runmoat")
    host.run(f"'{FOLDER}/install.sh'; runmoat up")
    first = worker(host)["id"]
    assert "already up" in host.run(f"'{FOLDER}/install.sh'; runmoat up")

    host.run(f"sed -i 's/upgrade: /&later/' '{FOLDER}/bin/runmoat'; '{FOLDER}/install.sh'")
    for _ in range(4):  # more than the pool holds, so the old worker has to start the new crun
        assert host.run("runmoat run -l bash", input="echo between") == "between"
    host.run("runmoat up")
    assert worker(host)["id"] != first

    pid = worker(host)["pid"]
    host.run("/usr/local/share/runmoat/uninstall.sh /usr/local")
    assert host.run("find /usr/local -type f") == before
    host.wait_until(f"test ! -d /proc/{pid}", "the worker is gone")
    assert host.run(f"'{FOLDER}/install.sh'; runmoat up >/dev/null; runmoat logs last") == "between"
    host.run("runmoat audit verify")
