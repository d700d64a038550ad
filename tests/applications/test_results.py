"""What a program hands back, and how an application learns that it has."""

import concurrent.futures
import json

import pytest

from tests.support.bare_worker import BareWorker
from tests.support.sessions import Session, refusal
from tests.support.stack import wait_until

WRITERS = {
    "python": "import os; open(os.environ['RUNMOAT_RESULT'], 'w').write('[1]')",
    "javascript": "require('fs').writeFileSync(process.env.RUNMOAT_RESULT, '[1]')",
    "bash": "echo '[1]' >$RUNMOAT_RESULT; exit 3",
    "cpp": '#include <cstdlib>\n#include <fstream>\nint main() { std::ofstream(getenv("RUNMOAT_RESULT")) << "[1]"; }',
}


@pytest.mark.parametrize("language", WRITERS)
def test_a_program_or_a_cell_in_any_language_can_write_one(alice, language):
    assert [alice.run(language, WRITERS[language]).result for _ in range(3)] == [[1]] * 3
    with Session(alice) as session:
        assert [session.run(WRITERS[language], language).result, session.run("1").result] == [[1], None]


def test_a_cell_that_leaves_the_file_open_has_its_own_value_and_no_later_cell_does(alice):
    with Session(alice) as session:
        session.run("import os; held = [open(os.environ['RUNMOAT_RESULT'], 'w')]; held[0].write('0')")
        assert session.run("held[0].close()").result is None
        left_open = "f = open(os.environ['RUNMOAT_RESULT'], 'w'); f.write('%d')"
        assert [session.run(left_open % n).result for n in (1, 2)] == [1, 2]


def test_a_value_that_is_not_good_is_left_out_with_its_cause(alice):
    def run(data):
        return alice.run("bash", "cat >$RUNMOAT_RESULT", stdin_raw=data)

    largest = b'"%s"' % (b"x" * (2**20 - 2))
    for data in b'\xef\xbb\xbf{"a": "\xc3\xa9"}\r\n', b'["\\\\", "\\"1e999", 1e308]', b"[" * 100 + b"]" * 100, largest:
        done = run(data)
        assert (json.loads(json.dumps(done.result), parse_int=float), done.reason) == (
            json.loads(data, parse_int=float),
            None,
        )
    for data, cause in [
        (b'{"a": NaN}', "NaN"),
        (b"1 2", "not valid JSON"),
        (b'"\xff"', "UTF-8"),
        (b'"\\u0000"', "u0000"),
        (b'["\\\\", 1e131071]', "exponent"),
        (b"0e-16000", "exponent"),
        (b"[" + b"1e399," * 170000 + b"1]", "long numbers"),
        (b"[" + b"1e399," * 5000 + b"1]", "exponent"),
        (b"12" * 200, "digits"),
        (b"[" * 102 + b"]" * 102, "nested"),
        (b"[" * 500000, "nested"),
        (largest + b" ", "1 MiB"),
    ]:
        done = run(data)
        assert (done.status, done.result, done.reason_code, cause in done.reason) == (
            "succeeded",
            None,
            "result_refused",
            True,
        )


def test_a_stopped_or_graded_run_has_none_and_erasure_removes_one(alice, api, cli):
    assert alice.run("bash", "echo 12 >$RUNMOAT_RESULT; sleep 30", timeout="300 ms").result is None
    graded, _ = alice.grade("bash", "set -e; echo 1 >$RUNMOAT_RESULT; echo a", cases=[{"expected_stdout": "a"}])
    assert (graded.verdict, graded.result) == ("accepted", None)
    run = api.post(
        "/v1/runs", language="bash", source="echo '{\"n\": 12345678901234567890}' >$RUNMOAT_RESULT", wait=True
    )
    assert run["result"] == json.loads(cli("show", run["id"], "--json").out)["result"] == {"n": 12345678901234567890}
    with api.socket(run["id"]) as viewer:
        assert json.loads(list(viewer)[-1])["result"] == run["result"]
    assert "12345678901234567890" in cli("show", run["id"]).out.split("result")[-1]
    alice.rows("select runmoat.erase(%s)", run["id"])
    assert alice.get(run["id"]).result is None


def finished(user, after=None):
    return user.rows("select * from runmoat.finished(%s)", after)


def test_each_run_comes_once_whatever_the_order_of_commits(own_db):
    user, other, slow, quick = own_db.user(), own_db.user(), BareWorker(own_db), BareWorker(own_db)
    late = own_db.connect(user.url)
    first, second = user.submit_many(2)
    claims = slow.claim(1), quick.claim(1)
    with late.connection.transaction(), slow.client.connection.transaction():
        refused = late.submit("cobol", "x", on_refusal="record")
        slow.finish(claims[0])
        quick.finish(claims[1])
        quick.announce()
        (seen,) = finished(user)
        assert seen.run_id == second
    quick.announce()
    rest = finished(user, seen.cursor)
    assert [row.run_id for row in rest] == [refused, first]
    assert (finished(user), finished(user, rest[-1].cursor), finished(other)) == (sorted([seen, *rest]), [], [])
    assert user.rows("select * from runmoat.finished(max_rows => 2)") == [seen, rest[0]]
    for reader, cursor in (
        (other, seen.cursor),
        (user, "1"),
        (user, "x"),
        (user, "9" * 40),
        (user, seen.cursor[:-1] + "z"),
    ):
        assert refusal(finished, reader, cursor) == "bad_cursor"


def test_a_reader_misses_and_repeats_none_while_workers_race(own_db):
    user, workers = own_db.user(), [BareWorker(own_db) for _ in range(4)]
    submitted = user.submit_many(400) + [user.value("select run_id from runmoat.delegate()")]
    user.rows("select runmoat.cancel(id) from unnest(%s::uuid[]) as id", submitted[::20])

    def work(worker):
        while claims := worker.claim(3):
            worker.finish(claims)
            worker.announce()
        worker.heartbeat()

    seen = []
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        working = [threads.submit(work, worker) for worker in workers]
        while not all(future.done() for future in working):
            seen += finished(user, seen[-1].cursor if seen else None)
    assert [future.result() for future in working] == [None] * 4
    workers[0].heartbeat()
    seen += finished(user, seen[-1].cursor if seen else None)
    assert sorted(row.run_id for row in seen) == sorted(submitted)


def test_the_channel_the_route_and_the_command(alice, api, cli):
    alice.rows("listen runmoat_finished")
    run_id = str(api.post("/v1/runs", language="bash", source="sleep 0.3")["id"])
    page = api.get("/v1/finished", wait="30")
    assert [run["run_id"] for run in page["runs"]] == [run_id]
    assert [note.payload for note in alice.connection.notifies(timeout=30, stop_after=1)][:1] == [""]
    assert api.get("/v1/finished", after=page["cursor"]) == {"runs": [], "cursor": page["cursor"]}
    assert api.status("GET", "/v1/finished", cursor=page["cursor"]) == 400
    assert cli("finished").out == f"{page['cursor']} {run_id}\n"
    later = api.post("/v1/runs", language="bash", source="true")["id"]
    assert wait_until(lambda: cli("finished", page["cursor"]).out, "it is announced").split()[1:] == [later]
