"""One principal's requests, whatever it sends or leaves open, take only its share of the bridge."""

import contextlib
import json
import select
import socket
import time

import pytest
import websockets

from tests.support.api import Api
from tests.support.stack import BINARY, start_until_ready, wait_until
from tests.support.wire import begin, finish

HELLO = {"language": "bash", "source": "echo hello"}


def answered(connections):
    return select.select(connections, [], [], 0)[0]


def reason(answer):
    return answer[0], answer[1]["error"]["reason_code"]


def test_requests_that_wait_for_a_lock_leave_connections_for_others(stack, db, alice, bob):
    """Each has a key of its own, since shares are the principal's."""
    url, superuser = stack.status["bridge_url"], db.connect(stack.as_superuser())
    apis, other = [Api.of(url, alice) for _ in range(12)], Api.of(url, bob)
    waiting = "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and datname = current_database()"
    with alice.connection.transaction():
        run_id = alice.submit("bash", "echo hello", idempotency_key="k")
        stuck = [begin(api, "POST", "/v1/runs", HELLO | {"idempotency_key": "k"}) for api in apis]
        wait_until(lambda: superuser.value(waiting) == 4, "half of the connections wait")
        assert other.post("/v1/runs", **HELLO, wait=True)["stdout"] == "hello\n"
        assert superuser.value(waiting) <= 4
        wait_until(lambda: len(answered(stuck)) >= 4, "they give up")
    answers = [finish(connection) for connection in stuck]
    assert (503, "locked") in [reason(answer) for answer in answers if answer[0] != 201]
    assert apis[0].post("/v1/runs", **HELLO, idempotency_key="k")["id"] == str(run_id)


def test_the_credential_and_the_size_are_checked_before_the_body_is_sent(api):
    assert reason(finish(begin(api, "POST", "/v1/runs", stated=70 << 20, secret="rmk_bad"))) == (401, "bad_credential")
    assert reason(finish(begin(api, "POST", "/v1/execute", stated=70 << 20))) == (401, "bad_token")
    assert reason(finish(begin(api, "POST", "/v1/pause", stated=70 << 20))) == (403, "missing_role")
    assert reason(finish(begin(api, "POST", "/v1/cancel", stated=2 << 20))) == (413, "body_too_large")
    assert reason(finish(begin(api, "POST", "/v1/runs", stated=90 << 20))) == (413, "body_too_large")
    # A client that sends it all regardless still hears why.
    assert reason(finish(begin(api, "POST", "/v1/runs", b" " * (30 << 20), secret="rmk_bad"))) == (
        401,
        "bad_credential",
    )


def test_a_principals_large_bodies_wait_for_each_other_and_hold_up_nobody_else(stack, api, bob):
    expect = "Expect: 100-continue\r\n"
    with begin(api, "POST", "/v1/runs", stated=80 << 20, headers=expect) as first:
        assert first.recv(99).startswith(b"HTTP/1.1 100")
        second = begin(api, "POST", "/v1/runs", stated=20 << 20, headers=expect)
        with begin(Api.of(api.url, bob), "POST", "/v1/runs", stated=80 << 20, headers=expect) as others:
            assert others.recv(99).startswith(b"HTTP/1.1 100")
        assert api.post("/v1/runs", **HELLO, wait=True)["stdout"] == "hello\n"
        assert not answered([second])
    with second:
        assert second.recv(99).startswith(b"HTTP/1.1 100")


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_answers_that_are_not_read_stop_more_from_being_made(api, alice, method):
    request = {"language": "bash", "source": "head -c 8388608 /dev/zero | tr '\\0' x", "idempotency_key": "k"}
    run_id = alice.wait(api.post("/v1/runs", **request)["id"]).id
    asked = ("GET", f"/v1/runs/{run_id}") if method == "GET" else ("POST", "/v1/runs", request)
    connections = [begin(api, *asked) for _ in range(4)]
    wait_until(lambda: len(answered(connections)) >= 3, "its share is full")
    assert api.post("/v1/runs", **HELLO, wait=True)["stdout"] == "hello\n"
    time.sleep(1)
    (last,) = set(connections) - set(answered(connections))
    for connection in set(connections) - {last}:
        connection.close()
    assert len(finish(last)[1]["stdout"]) == 8 << 20


def test_a_burst_of_answers_of_middling_size_is_held_to_the_share_too(own_db):
    own_db.start_worker()
    api = Api.of(own_db.start_bridge(bridge_body_mb=1).url, own_db.user())
    run_id = api.post("/v1/runs", language="bash", source="sleep 1; head -c 400000 /dev/zero | tr '\\0' x")["id"]
    connections = [begin(api, "GET", f"/v1/runs/{run_id}?wait=true") for _ in range(60)]
    wait_until(lambda: len(answered(connections)) >= 20, "its share is full")
    time.sleep(1)
    assert len(answered(connections)) < 40
    for connection in connections:
        connection.close()


def test_a_stranger_cannot_hold_a_large_body_nor_a_socket_endless_fragments(api, alice):
    stranger = Api(api.url).http.request("GET", "/healthz", content=iter([b" " * 65536] * 100))
    assert stranger.json()["error"]["reason_code"] == "too_many_large_requests"
    with (
        api.socket(alice.submit("bash", "read", interactive=True)) as viewer,
        pytest.raises(websockets.ConnectionClosed),
    ):
        viewer.send("x" for _ in range(100_000))
        while viewer.recv(10):
            pass


def test_a_principal_gets_half_of_the_connections_and_idle_ones_make_way(own_db):
    bridge = own_db.start_bridge(bridge_connections=8)
    user = own_db.user()
    api, other = Api.of(bridge.url, user), Api.of(bridge.url, own_db.user())
    run_id = user.submit("bash", "true")
    with contextlib.ExitStack() as held:
        for _ in range(4):
            assert json.loads(held.enter_context(api.socket(run_id)).recv())["type"] == "status"
        assert reason(finish(begin(api, "GET", "/v1/me"))) == (429, "too_many_connections")
        assert reason(finish(begin(api, "POST", "/v1/runs", stated=10))) == (429, "too_many_connections")
        with api.socket(run_id, by_header=False) as late, pytest.raises(websockets.ConnectionClosed) as closed:
            late.send(user.value("select runmoat.create_key()"))
            assert json.loads(late.recv())["error"]["reason_code"] == "too_many_connections"
            late.recv()
        assert closed.value.rcvd.code == 4429
        for _ in range(6):
            assert held.enter_context(begin(other, "GET", "/v1/me")).recv(9999).startswith(b"HTTP/1.1 200")


def test_a_resolver_that_does_not_answer_stops_nothing_else(stack, own_db, tmp_path):
    """The bridge has a mount namespace of its own, where the database's name is in /etc/hosts only at first."""
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.bind((f"127.53.{own_db.owner.value('select pg_backend_pid() % 250')}.1", 53))
        (tmp_path / "hosts").write_text("127.0.0.1 db.test\n")
        (tmp_path / "resolv.conf").write_text(
            f"nameserver {resolver.getsockname()[0]}\noptions timeout:30 attempts:5\n"
        )
        (tmp_path / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
        login = own_db.login("runmoat_bridge")
        inside = 'for f in hosts resolv.conf nsswitch.conf; do mount --bind "$0/$f" "/etc/$f" || exit; done; exec "$@"'
        process, url = start_until_ready(
            ["unshare", "--mount", "sh", "-c", inside, tmp_path, BINARY, "bridge"],
            stack.environment(database_url=f"{login} host=db.test", bridge_listen="127.0.0.1:0"),
            tmp_path / "log",
        )
        try:
            api = Api.of(url, own_db.user())
            role = login.split("user=")[1].split()[0]
            superuser = own_db.connect(stack.as_superuser())
            backends = "select pid from pg_stat_activity where usename = %s order by backend_start"
            wait_until(lambda: len(superuser.rows(backends, role)) == 10, "it has connected")
            (tmp_path / "hosts").write_text("")
            superuser.rows(f"select pg_terminate_backend(pid, 5000) from ({backends} limit 7) as b", role)
            assert select.select([resolver], [], [], 30)[0], "it never asked the resolver"
            body = {"language_id": 46, "source_code": "true", "additional_files": "UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA=="}
            assert api.http.post("/submissions", json=body).status_code == 201
            assert api.get("/livez") == {"status": "ok"}
            process.terminate()
            assert process.wait(20) == 0
        finally:
            process.kill()
            process.wait()
