"""Whoever approves a task has been shown all that will run."""

import json

import pytest
from psycopg.errors import ObjectNotInPrerequisiteState

from tests.support.api import Api
from tests.support.models import fenced
from tests.support.stack import wait_until

GIVEN = "import helper\nassert helper.answer == 42\n"
LONG = "".join(f"line_{n} = {n}\n" for n in range(1500)) + f"wide = '{'w' * 3000}END'\nanswer = 42"


def file(path, code):
    return f"File: {path}\n```python\n{code}\n```\n"


def awaits(client, run_id):
    wait_until(lambda: client.get(run_id).status == "awaiting_approval", "it awaits approval")
    return client.value("select runmoat.proposal(%s)", run_id)


def test_the_proposal_has_the_tests_that_will_judge_it(agent, alice):
    agent(fenced("def add(a, b): return a + b"))
    proposal = awaits(alice, alice.solve("add", tests="assert add(1, 2) == 3", approve=True))
    assert (proposal["tests"], [f["path"] for f in proposal["files"]]) == ("assert add(1, 2) == 3", ["main.py"])


def test_the_proposal_is_exactly_what_is_executed(agent, stack, alice):
    agent(file("helper.py", "answer = 42") + file("rejected.py", "stays = True"), file("helper.py", LONG))
    files = {"helper.py": "answer = 0\n", "data.bin": {"base64": "AP8="}, "mine.py": "x = 1\n"}
    run_id = alice.solve("mend it", source=GIVEN, files=files, tests="assert helper.answer", mode="test", approve=True)
    alice.rows("select runmoat.reject(%s, 'again', %s)", run_id, awaits(alice, run_id)["step"])
    proposal = awaits(alice, run_id)
    assert Api.of(stack.status["bridge_url"], alice).get(f"/v1/runs/{run_id}/proposal") == proposal
    assert {f["path"]: (f["change"], f["given"]) for f in proposal["files"]} == {
        "data.bin": ("unchanged", None),
        "helper.py": ("modified", "answer = 0\n"),
        "main.py": ("unchanged", None),
        "mine.py": ("unchanged", None),
        "rejected.py": ("added", None),
        "test_task.py": ("modified", "assert helper.answer"),
    }
    alice.rows("select runmoat.approve(%s, step => %s)", run_id, proposal["step"])
    assert alice.wait(run_id).status == "succeeded"
    ran = {row.path: row.content for row in alice.rows("select * from runmoat.files(%s)", run_id)}
    assert ran == {f["path"]: (f["text"] or "").encode() for f in proposal["files"]} | {"data.bin": b"\0\xff"}
    with pytest.raises(ObjectNotInPrerequisiteState, match="not awaiting approval"):
        alice.rows("select runmoat.proposal(%s)", run_id)


def test_the_command_line_shows_every_line_and_package_of_a_task_and_of_its_branch(agent, stack, db):
    agent("Packages: left-pad\n" + file("helper.py", LONG) + file("sly.py", "# harmless\rimport os"))
    user = db.user(packages={"python": "any"})
    run_id = user.solve("mend it", source=GIVEN, files={"helper.py": "answer = 0\n"}, approve=True)
    step = awaits(user, run_id)["step"]
    branch = user.value("select runmoat.branch(%s, %s)", run_id, step - 1)
    awaits(user, branch)
    for one in (run_id, branch):
        shown = stack.cli("diff", one, database_url=user.url).out
        assert "".join(f"+{line}\n" for line in LONG.splitlines()) in shown
        assert "-answer = 0\n" in shown and " import helper\n assert helper.answer == 42\n" in shown
        assert "+# harmless\\x0dimport os" in shown and "left-pad (added by the model)" in shown
        user.rows("select runmoat.cancel(%s)", one)


def test_an_approval_on_the_command_line_is_for_the_program_that_was_shown(agent, cli, alice):
    agent(*(fenced(f"{name} = 1\nassert {name}") for name in ("first", "second")))
    run_id = alice.solve("anything", approve=True)
    awaits(alice, run_id)
    for _ in range(2):
        done = cli("approve", run_id, check=False)
        assert (done.returncode, "+first = 1" in done.out, "not confirmed" in done.err) == (1, True, True)

    assert "+first = 1" in cli("diff", run_id).out
    alice.rows("select runmoat.reject(%s)", run_id)  # as from the dashboard
    awaits(alice, run_id)
    for verb in ("approve", "reject"):
        done = cli(verb, run_id, check=False)
        assert (done.returncode, "+second = 1" in done.out) == (1, True)
    assert alice.rows("select from runmoat.executions where run_id = %s", run_id) == []

    cli("diff", run_id)
    cli("approve", run_id)
    assert "second" in alice.wait(run_id).source
    assert json.loads(cli("diff", run_id, "--json").out)[0]["path"] == "main.py"
