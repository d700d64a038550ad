"""Live output over WebSocket."""

import base64
import json
import random
import signal

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.api import Api
from tests.support.stack import Database, Stack

COUNTING = "import time\nfor n in range(400): print(n); time.sleep(0.01)"
COUNTED = "".join(f"{n}\n" for n in range(400))


def read(viewer, until=lambda message: False):
    messages = []
    try:
        while not (messages and until(messages[-1])):
            messages.append(json.loads(viewer.recv(60)))
    except ConnectionClosed:
        pass
    return messages


def printed(messages, stream="stdout"):
    chunks = [m for m in messages if m.get("stream") == stream]
    return b"".join(base64.b64decode(m["data"]) if "data" in m else m["text"].encode() for m in chunks)


@pytest.mark.parametrize("first", [None, "{}", '{{"token": "{}"}}'], ids=["header", "plain", "json"])
def test_output_comes_before_the_program_ends(api, alice, first):
    run_id = alice.submit("bash", "echo early; sleep 90", timeout="100 s")
    with api.socket(run_id, by_header=not first) as viewer:
        if first:
            viewer.send(first.format(api.secret))
        assert printed(read(viewer, lambda m: m["type"] == "output")) == b"early\n"
        assert alice.value("select runmoat.cancel(%s)", run_id)
        last = read(viewer)[-1]
        assert (last["type"], last["run"]["status"], viewer.close_code) == ("end", "cancelled", 1000)


def test_a_late_viewer_gets_every_byte(api, alice):
    data = random.Random(3).randbytes(1 << 20) + "é語🙂".encode() * 50000
    run = alice.run("bash", "tee /dev/stderr", stdin_raw=data)
    with api.socket(run.id) as viewer:
        messages = read(viewer)
    assert printed(messages) == printed(messages, "stderr") == data
    assert "".join(m["text"] for m in messages if m.get("stream") == "stdout") == run.stdout


def test_a_viewer_misses_nothing_across_restarts_of_the_bridge_and_the_database():
    with Stack(pool_size=0) as own:
        database = Database(own, own.url)
        bridge, user = database.start_bridge(), database.user()
        api, run_id = Api.of(bridge.url, user), user.submit("python", COUNTING, timeout="60 s")
        messages = []

        def reconnect():
            return api.socket(run_id, cursor=next((m["cursor"] for m in messages[::-1] if "cursor" in m), None))

        with reconnect() as viewer:
            messages += read(viewer, lambda m: m["type"] == "output")
            bridge.stop()
            messages += read(viewer)
            assert viewer.close_code == 1012
        bridge.restart()
        with reconnect() as viewer:
            messages += read(viewer, lambda m: m["type"] == "output")
            bridge.process.send_signal(signal.SIGKILL)
            bridge.process.wait()
            messages += read(viewer)
        bridge.restart()
        with reconnect() as viewer:
            own.restart_database()
            messages += read(viewer)
        database.close()
    assert (printed(messages).decode(), messages[-1]["type"]) == (COUNTED, "end")


def test_a_retried_attempt_is_marked(own_db):
    first, user = own_db.start_worker(), own_db.user()
    run_id = user.start("echo once; sleep 1", "bash")
    with Api.of(own_db.start_bridge().url, user).socket(run_id) as viewer:
        first.stop()
        own_db.start_worker()
        messages = [m for m in read(viewer) if m["type"] in ("attempt", "output")]
    assert [m.get("text", m.get("retry")) for m in messages] == [False, "once\n", True, "once\n"]


def test_only_the_owner_may_follow_and_only_while_the_key_lasts(api, alice, bob):
    run_id = alice.start("echo secret; sleep 90", "bash", timeout="100 s")
    for stranger, status in [(Api.of(api.url, bob), 404), (Api(api.url, "rmk_unknown"), 401)]:
        with pytest.raises(InvalidStatus, match=str(status)):
            stranger.socket(run_id)
        # The owner is at the same place in the same run, so the two share a feed.
        with stranger.socket(run_id, by_header=False) as viewer, api.socket(run_id, by_header=False) as owner:
            viewer.send(stranger.secret)
            owner.send(api.secret)
            assert ([m["type"] for m in read(viewer)], viewer.close_code) == (["error"], 4000 + status)
            assert printed(read(owner, lambda m: m["type"] == "output")) == b"secret\n"
    with pytest.raises(InvalidStatus, match="403"):
        api.socket(run_id, origin="https://elsewhere.example")
    with api.socket(run_id) as viewer:
        read(viewer, lambda m: m["type"] == "status")
        alice.rows("select runmoat.revoke_key(id) from runmoat.keys")
        assert ([m["type"] for m in read(viewer)], viewer.close_code) == (["error"], 4401)
    alice.rows("select runmoat.cancel(%s)", run_id)


@pytest.mark.parametrize(
    ("first", "code"), [("{", 4401), (b"\xff", 4401), ("", 4401), ("x" * 99999, 1009)], ids=range(4)
)
def test_a_bad_first_message_closes_the_socket(api, alice, first, code):
    with api.socket(alice.run("bash", "echo secret").id, by_header=False) as viewer:
        viewer.send(first)
        assert (printed(read(viewer)), viewer.close_code in (code, 1006)) == (b"", True)


def test_a_viewer_that_does_not_read_holds_up_nobody(api, alice):
    run_id = alice.submit("python", "import sys; sys.stdout.write('\\1' * (8 << 20))")  # six times that, as JSON
    with api.socket(run_id, max_queue=1) as stalled:
        for _ in range(2):
            with api.socket(run_id) as viewer:
                assert len(printed(read(viewer))) == 8 << 20
        assert api.post("/v1/runs", language="bash", source="echo free", wait=True)["stdout"] == "free\n"
        assert len(printed(read(stalled))) == 8 << 20
