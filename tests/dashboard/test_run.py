"""Submitting a program, and its page."""

import json
import re
import signal

from playwright.sync_api import expect

from tests.dashboard.browser import button, downloaded, panel, status, terminal, warning, write
from tests.support.stack import wait_until

LONG = {"timeout": "120 s"}


def test_submit_see_the_first_line_reload_midway_cancel_and_run_again(visit, alice):
    page = visit(alice, "/new")
    write(page, "Source", "import time\nprint('first', 'line')\ntime.sleep(110)")
    page.get_by_label("Time limit").fill("120")
    page.get_by_label("Labels").fill('batch=7 note="two words" n:=3')
    with page.expect_websocket() as socket:
        page.keyboard.press("Control+Enter")
    expect(terminal(page)).to_contain_text("first line")
    run = alice.row("select * from runmoat.runs")
    assert (run.status, run.labels) == ("running", {"batch": "7", "note": "two words", "n": 3})
    assert socket.value.url.endswith(f"/v1/runs/{run.id}/stream")

    page.route("**/output*", lambda route: route.abort())  # so that only the socket can bring it
    page.reload()
    expect(terminal(page)).to_have_text("first line")
    expect(status(page)).to_have_text("Running")
    button(page, "Cancel").click()
    expect(status(page)).to_have_text("Cancelled")
    expect(page.get_by_role("status")).to_contain_text(alice.get(run.id).reason)

    button(page, "Run again").click()
    expect(status(page)).to_have_text("Running")
    assert str(run.id) not in page.url
    button(page, "Cancel").click()
    page.get_by_role("link", name="Edit a copy").click()
    expect(page.get_by_label("Time limit")).to_have_value("120")
    expect(page.get_by_role("textbox", name="Source")).to_contain_text("time.sleep(110)")


def test_an_example_runs_and_the_draft_outlasts_it(visit, alice):
    page = visit(alice, "/new")
    page.get_by_role("button", name="Count words in stdin").click()
    button(page, "Run").click()
    expect(terminal(page)).to_contain_text(re.compile(r"moat\s+│\s+2"))
    page.go_back()
    expect(page.get_by_label("Language")).to_have_value("javascript")
    expect(page.get_by_role("textbox", name="Source")).to_contain_text("console.table")


def test_a_refusal_is_explained_beside_the_form(visit, db):
    page = visit(db.user(languages=["bash"]), "/new")
    write(page, "Source", "print(1)")
    button(page, "Run").click()
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("python")
    expect(page.get_by_role("textbox", name="Source")).to_have_text("print(1)")


def test_a_queued_run_says_why_it_waits_and_when_that_changes(visit, db, admin):
    user = db.user(max_running=1)
    first = user.start("echo up; sleep 110", "bash", **LONG)
    page = visit(user, f"/runs/{user.submit('bash', 'echo at last')}")
    expect(page.get_by_role("status")).to_contain_text("its policy allows 1 at once")
    admin.rows("select runmoat.pause('a test')")
    try:
        expect(page.get_by_role("status")).to_contain_text("an administrator has paused all claims")
        user.rows("select runmoat.cancel(%s)", first)
    finally:
        admin.rows("select runmoat.resume('a test')")
    expect(status(page)).to_have_text("Succeeded")
    expect(terminal(page)).to_have_text("at last")


def test_a_running_run_says_so_while_its_worker_is_silent(site, visit, alice):
    run_id = alice.start("echo up; sleep 110", "bash", **LONG)
    page = visit(alice, f"/runs/{run_id}")
    expect(page.get_by_role("status")).to_contain_text("It is under way.")
    site.worker.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_role("status")).to_contain_text(re.compile("Running.*Its worker has stopped answering"))
    finally:
        site.worker.process.send_signal(signal.SIGCONT)
    expect(page.get_by_role("status")).not_to_contain_text("stopped answering")
    alice.rows("select runmoat.cancel(%s)", run_id)


def test_a_diagnostic_is_on_its_line_in_its_file(visit, alice):
    helper = "# padding\n" * 200 + "def divide():\n    return 1 / 0\n# after\n"
    run = alice.run("python", "import helper\nhelper.divide()", files={"helper.py": helper})
    source = panel(visit(alice, f"/runs/{run.id}"), "Source")
    expect(source.get_by_label("File", exact=True)).to_have_value("helper.py")
    expect(source.locator(".cm-error-line")).to_have_text("return 1 / 0")
    expect(source.locator(".cm-error-line + [role=note]")).to_contain_text("division by zero")
    expect(source.get_by_role("note")).to_be_in_viewport()
    source.get_by_label("File", exact=True).select_option("main.py")
    expect(source.get_by_role("textbox")).to_contain_text("helper.divide()")
    source.get_by_role("button", name="helper.py:202").click()
    expect(source.get_by_role("note")).to_be_in_viewport()


def test_usage_policy_events_and_a_receipt_that_verifies(site, visit, alice, cli, tmp_path):
    run = alice.run("bash", "printf %2048s; sleep 100", timeout="2 s", memory_mb=64)
    page = visit(alice, f"/runs/{run.id}")
    expect(status(page)).to_have_text("Timed out")
    expect(panel(page, "Usage")).to_contain_text(re.compile("Time.* of 2 s.*memory.* of 64 MiB.*Printed2 KiB of 8 MiB"))
    expect(page.get_by_role("meter", name="Time", exact=True)).to_have_attribute("aria-valuenow", re.compile("2000|19"))
    expect(panel(page, "Policy")).to_contain_text("It may run for 2 s")
    expect(panel(page, "Audit events").locator("summary")).to_contain_text([e.kind for e in alice.events(run.id)])
    receipt = downloaded(page, page.get_by_role("link", name="Receipt"))
    assert json.loads(receipt)["run"] == str(run.id)
    (tmp_path / "receipt.json").write_bytes(receipt)
    cli("audit", "check", "receipt.json", "--key", site.notary.key)


def test_changed_files_are_diffed_and_images_shown(visit, alice):
    source = """
import os, PIL.Image
PIL.Image.new("RGB", (37, 11), "teal").save("a.png")
open("b.txt", "w").write("one\\n2\\nthree\\n")
os.remove("c.txt")
open("d.bin", "wb").write(b"\\0\\xff")
open("e.txt", "w").write("x" * 2_000_000)
"""
    run = alice.run("python", source, files={"b.txt": "one\ntwo\nthree\n", "c.txt": "gone\n"}, **LONG)
    page = visit(alice, f"/runs/{run.id}")
    deleted, changed, image, binary, large = (
        panel(page, "Changed files").get_by_role("listitem").nth(n) for n in range(5)
    )
    expect(image.get_by_role("img", name="a.png")).to_have_js_property("naturalWidth", 37)
    expect(changed.get_by_role("row")).to_have_text(["11one", "2-two", "2+2", "33three"])
    expect(deleted.get_by_role("row")).to_have_text(["1-gone"])
    expect(binary).to_contain_text("This file is not text.")
    expect(large).to_contain_text("too large to show")
    assert downloaded(page, binary.get_by_role("link")) == b"\0\xff"


def test_changes_show_moves_modes_links_line_endings_and_doubts(visit, alice):
    files = {"a": "moves\n", "lost": "x\n", "key": "k\n", "dos": "1\r\n2\r\n"}
    source = "mv a b; rm lost; chmod 600 key; sed -i 's/\\r//' dos; ln -s b link; mkdir empty; nosuchtool"
    run = alice.run("bash", source, files=files, dry_run={}, **LONG)
    changes = panel(visit(alice, f"/runs/{run.id}"), "Changed files")
    expect(changes).to_contain_text("1 deleted, 2 modified, 2 added, 1 moved")
    expect(changes.get_by_role("listitem")).to_contain_text(
        ["lost", "line endings CRLF to LF", "mode 644 to 600", "folder", "link to b", "a → b"]
    )
    expect(changes.get_by_role("listitem").nth(1)).to_contain_text("Its text is the same.")
    expect(changes.get_by_role("alert")).to_contain_text('It called "nosuchtool", a command that was not found.')


def test_a_lost_bridge_is_a_warning_and_no_line_is_missed_or_repeated(site, visit, alice):
    run_id = alice.submit("bash", "for n in {1..550}; do printf '%s,' $n; sleep 0.2; done", **LONG)
    page = visit(alice, f"/runs/{run_id}")

    def shown():
        return terminal(page).text_content().count(",")

    def see_more():
        before = shown()
        wait_until(lambda: shown() > before + 1, "more is shown")

    see_more()
    site.bridge.stop()
    try:
        expect(warning(page)).to_be_visible()
        see_more()
    finally:
        site.bridge.restart()
    expect(warning(page)).to_be_hidden()
    site.bridge.process.send_signal(signal.SIGSTOP)  # The socket stays open, and silent.
    try:
        expect(warning(page)).to_be_visible()
    finally:
        site.bridge.process.send_signal(signal.SIGCONT)
    expect(warning(page)).to_be_hidden()
    button(page, "Cancel").click()
    expect(terminal(page)).to_have_text(alice.wait(run_id).stdout)
