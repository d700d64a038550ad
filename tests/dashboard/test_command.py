"""runmoat dashboard, and its place in the local stack."""

import os
import pwd
import shutil
import socket
from pathlib import Path

import httpx2
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.dashboard.site import BUILT, Dashboard
from tests.support.stack import Stack, wait_until

PROVIDER = {"oidc_issuer": "http://127.0.0.1:9", "oidc_client_id": "id"}


def get(url, **options):
    return httpx2.get(url, trust_env=False, timeout=60, **options)


def redeem(url, link):
    body, headers = {"code": link.split("#")[1].strip()}, {"x-runmoat-write": "none"}
    return httpx2.post(f"{url}/api/session/link", json=body, headers=headers, trust_env=False, timeout=60)


@pytest.fixture
def home(tmp_path):
    """A folder that only root may enter, with the dashboard, Node.js and a file of its owner's."""
    tmp_path.chmod(0o700)
    shutil.copytree(BUILT, tmp_path / "checkout/dashboard", symlinks=True)
    node = Path(shutil.which("node")).resolve()
    (tmp_path / "node/bin").mkdir(parents=True)
    shutil.copy(node, tmp_path / "node/bin/node")
    (tmp_path / "node/lib").mkdir()
    for library in node.parent.parent.glob("lib/*.so*"):
        shutil.copy(library, tmp_path / "node/lib", follow_symlinks=False)
    (tmp_path / "diary").touch()
    yield tmp_path
    shutil.rmtree(tmp_path)


def test_up_runs_it_unprivileged_from_a_closed_home_and_restarts_it_for_a_new_build(home):
    built = home / "checkout/dashboard"
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {"dashboard_listen": listen, "dashboard_dir": built, "node": home / "node/bin/node"}
    with Stack(**settings, pool_size=0, UNRELATED_SECRET="s3cret") as stack:
        url, lock = stack.status["dashboard_url"], stack.settings["state_dir"] / "dashboard.lock"

        def process():
            (holder,) = (
                line for line in Path("/proc/locks").read_text().splitlines() if f":{lock.stat().st_ino} " in line
            )
            return Path("/proc", holder.split()[4])

        first = process()
        assert f"Uid:\t{pwd.getpwnam('runmoat-dashboard').pw_uid}\t" in (first / "status").read_text()
        assert b"s3cret" not in (first / "environ").read_bytes()
        assert sorted(os.listdir(f"{first}/root{home}")) == ["checkout", "node"]
        assert home.stat().st_mode & 0o777 == 0o700 and str(home) not in Path("/proc/self/mountinfo").read_text()
        link = stack.cli("sign-in").out
        assert link.startswith(f"http://{listen}/sign-in#")
        cookies = redeem(url, link).cookies

        stack.cli("up")
        assert process() == first
        (built / ".next/BUILD_ID").write_text("another")
        stack.cli("up")
        assert process() != first

        stack.restart_database()
        wait_until(lambda: get(f"{url}/api/v1/me", cookies=cookies).status_code == 200, "it has connected again")
    with pytest.raises(httpx2.ConnectError):
        get(url)


def test_behind_https_the_cookie_is_secure_and_a_dead_database_host_is_passed_over(db, alice):
    login = db.login("runmoat_dashboard")
    with socket.create_server(("127.0.0.1", 0)) as free, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        listen, ports = (
            f"127.0.0.1:{free.getsockname()[1]}",
            f"{dead.getsockname()[1]},{conninfo_to_dict(login)['port']}",
        )
        free.close()
        hosts = make_conninfo(login, host="127.0.0.1,127.0.0.1", port=ports)
        dashboard = Dashboard(db, dashboard_listen=listen, dashboard_url="https://runs.example/", database_url=hosts)
    link = alice.value("select runmoat.sign_in_link()")
    cookie = redeem(f"http://{listen}", link).headers["set-cookie"]
    dashboard.stop()
    assert link.startswith("https://runs.example/sign-in#")
    assert cookie.startswith("__Host-") and "; Secure" in cookie and "; HttpOnly" in cookie


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"dashboard_dir": "/nonexistent"}, "there is no built dashboard in /nonexistent"),
        ({"node": "/nonexistent"}, "could not find /nonexistent"),
        ({"dashboard_listen": "7421"}, 'dashboard_listen is "7421"'),
        ({"dashboard_url": "https://runs.example/under"}, "dashboard_url may have no path"),
        (PROVIDER | {"oidc_issuer": "http://id.example"}, "oidc_issuer must be an https URL"),
        (PROVIDER | {"oidc_admit": "ada@one.example"}, "oidc_admit has the unknown rule"),
    ],
)
def test_a_bad_setting_stops_it_with_a_hint(stack, db, settings, said):
    usual = {"database_url": db.login("runmoat_dashboard"), "dashboard_listen": "127.0.0.1:0", "dashboard_dir": BUILT}
    done = stack.cli("dashboard", check=False, **usual | settings)
    assert done.returncode != 0 and done.err.startswith(f"runmoat: {said}") and "\nhint: " in done.err
