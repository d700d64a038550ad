"""The agent with a real model. The rates are reported; what is asserted is that the agent tells the truth."""

import collections
import json
import os
import random
from pathlib import Path

import pytest

from tests.real_models.ollama import ollama


@pytest.fixture(scope="module")
def served():
    with ollama() as started:
        yield started


def test_a_model_that_is_not_pulled_and_a_full_context_are_named(own_db, served):
    user, (url, name) = own_db.user(), served
    missing = own_db.start_agent(model_url=url, model="absent")
    assert 'Run "ollama pull absent"' in user.wait(user.solve("add")).reason
    missing.stop()
    own_db.start_agent(model_url=url, model=name, model_context_tokens=256, model_reply_tokens=8)
    assert "model_context_tokens" in user.wait(user.solve("Add these. " + "12345 " * 2000), 600).reason


def test_twenty_tasks(own_db, served):
    corpus = Path(os.environ.get("RUNMOAT_TEST_CORPUS", ""))
    if not corpus.is_file():
        pytest.skip("CORPUS names no file; docs/performance.md describes its form")
    rows = [json.loads(line) for line in corpus.read_text().splitlines()]
    rows = [row for row in rows if row["language"] == "python" and row["id"].endswith("/correct")]
    rows = random.Random(1).sample([row for row in rows if row["statuses"] == ["succeeded"]], 20)
    # One round of debugging, and short replies, so that it ends on a small machine.
    user, counts, (url, name) = own_db.user(give_up_after=2, max_rewrites=1), collections.Counter(), served
    own_db.start_worker()
    own_db.start_agent(model_url=url, model=name, model_context_tokens=4096, model_reply_tokens=300, agent_calls=1)
    for row in rows:
        tests = row["source"][row["source"].rindex("def check(") :]
        run = user.wait(user.solve(row["task"], tests=tests), 7200)
        executions = sum(step.kind == "execute" for step in user.steps(run.id))
        assert run.status in ("succeeded", "needs_human")
        if run.status == "succeeded":
            assert user.run("python", f"{run.source}\n{tests}".replace("__main__", "unused")).status == "succeeded"
        outcome = "not solved" if run.reason else "at first try" if executions == 1 else "after debugging"
        counts[outcome] += 1
        print(f"{row['id']}: {outcome}, {executions} executions. {(run.reason or '')[:120]}", flush=True)
    print(f"{name}: {dict(counts)}")
    assert user.rows("select * from runmoat.verify_audit()") == []
