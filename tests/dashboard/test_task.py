"""A task for the agent, with scripted models."""

import threading

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import button, panel, status, terminal, write
from tests.models import fenced

GOOD = "def add(a, b):\n    return a + b\n\n\nassert add(2, 3) == 5\nprint('it adds')"
WRONG = GOOD.replace("a + b", "a - b")
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture
def agent(db, model):
    started = []

    def start(*replies, escalation=()):
        started.append(db.start_agent(**model(*replies).as_local(), **model(*escalation).as_escalation()))

    yield start
    started.pop().stop()


def step(page, name):
    return page.get_by_role("list", name="Steps").get_by_role("listitem", name=name, exact=True)


def test_steps_stream_and_show_each_attempts_diff_and_the_escalation(agent, visit, db):
    seen = threading.Event()

    def slowly(exchange):
        exchange.say(f"Half of it {MARKUP}\n")
        seen.wait(30)
        exchange.say(fenced(WRONG))
        exchange.end()

    agent(slowly, escalation=[fenced(GOOD)])
    page = visit(db.user(escalate_after=1), "/new")
    page.get_by_text("Task for the agent").click()
    write(page, "What to write", f"add two numbers {MARKUP}")
    button(page, "Start").click()
    expect(step(page, "Write")).to_contain_text(f"Half of it {MARKUP}")
    page.reload()
    expect(step(page, "Write")).to_contain_text(f"Half of it {MARKUP}")
    seen.set()

    expect(status(page)).to_have_text("Succeeded")
    expect(step(page, "Escalate")).to_be_visible()
    expect(step(page, "Lint")).to_be_visible()
    expect(step(page, "Debug")).to_contain_text("large")
    expect(step(page, "Debug").get_by_role("row").filter(has_text="return")).to_have_text(
        ["2-    return a - b", "2+    return a + b"]
    )
    expect(terminal(page)).to_contain_text("it adds")
    expect(panel(page, "Changed files")).to_contain_text("return a + b")
    expect(panel(page, "Source")).to_contain_text("return a + b")
    expect(panel(page, "Task")).to_contain_text(f"add two numbers {MARKUP}")


def test_its_owner_rejects_one_program_and_approves_the_next(agent, visit, alice, admin):
    agent(fenced(WRONG), fenced(GOOD))
    run_id = alice.solve("add", approve=True)
    page, onlooker = visit(alice, f"/runs/{run_id}"), visit(admin, f"/runs/{run_id}")
    expect(status(onlooker)).to_have_text("Awaiting approval")
    expect(button(onlooker, "Approve")).to_have_count(0)

    page.get_by_label("Note").fill("it subtracts")
    button(page, "Reject").click()
    expect(step(page, "Approval")).to_have_count(2)
    expect(step(page, "Approval").first).to_contain_text("it subtracts")
    assert alice.rows("select 1 from runmoat.executions") == []
    button(page, "Approve").click()
    expect(status(page)).to_have_text("Succeeded")
    expect(status(onlooker)).to_have_text("Succeeded")


def test_an_approval_is_of_the_program_that_is_shown(agent, visit, alice):
    agent(fenced(WRONG), fenced(GOOD))
    run_id = alice.solve("add", approve=True)
    page = visit(alice, f"/runs/{run_id}")
    expect(button(page, "Approve")).to_be_visible()
    shown = page.request.get(f"/api/v1/runs/{run_id}/steps").text()
    page.route("**/steps*", lambda route: route.fulfill(body=shown, content_type="application/json"))
    alice.rows("select runmoat.reject(%s)", run_id)
    assert alice.row("call runmoat.wait(%s)", run_id).status == "awaiting_approval"
    with page.expect_response("**/approve") as answer:
        button(page, "Approve").click()
    assert (answer.value.status, alice.get(run_id).status) == (409, "awaiting_approval")
    alice.rows("select runmoat.cancel(%s)", run_id)
