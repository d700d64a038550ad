"""The terminal: its two streams, following, search and download."""

import re

from playwright.sync_api import expect

from tests.dashboard.browser import button, downloaded, status, terminal
from tests.support.stack import wait_until


def test_stderr_is_marked_whatever_the_program_does_and_each_stream_can_be_had_alone(visit, alice):
    source = r"printf '\e[53mout\xff\n'; sleep 0.1; printf '\e[0;55;32merr\e[m\n' >&2"
    run = alice.run("bash", source)
    page = visit(alice, f"/runs/{run.id}")
    out, err = (terminal(page).locator("> div").filter(has_text=text) for text in ("out", "err"))
    expect(err).to_have_css("box-shadow", re.compile("inset"))
    expect(out).to_have_css("box-shadow", "none")
    download = page.get_by_role("link", name="Download the")
    assert sorted(downloaded(page, download)) == sorted(run.stdout_raw + run.stderr_raw)
    for stream, text, exact in ("stderr", "err", run.stderr_raw), ("stdout", "out\ufffd", run.stdout_raw):
        page.get_by_role("radio", name=stream).click()
        expect(terminal(page)).to_have_text(text)
        assert downloaded(page, download) == exact


def test_it_stops_following_when_scrolled_up_and_can_be_sent_to_the_end(visit, alice):
    source = "seq -f 'line %g.' 300; for n in {1..1000}; do echo more $n.; sleep 0.1; done"
    run_id = alice.submit("bash", source, timeout="120 s")
    page = visit(alice, f"/runs/{run_id}")
    expect(terminal(page)).to_contain_text("more")
    page.locator(".xterm-screen").hover()
    page.mouse.wheel(0, -600)
    expect(button(page, "Jump to the end")).to_be_visible()
    page.get_by_role("textbox", name="Output").press("Home")
    expect(terminal(page)).to_contain_text("line 1.")
    printed = len(alice.get(run_id).stdout)
    wait_until(lambda: len(alice.get(run_id).stdout) > printed + 30, "more is printed")
    button(page, "Cancel").click()
    expect(status(page)).to_have_text("Cancelled")
    expect(terminal(page)).to_contain_text("line 1.")
    button(page, "Jump to the end").click()
    expect(terminal(page)).to_contain_text(alice.get(run_id).stdout.splitlines()[-1])
    expect(button(page, "Jump to the end")).to_be_hidden()


def test_all_of_8_mib_can_be_searched_and_downloaded(visit, alice):
    source = "for n in range(10**6): print(f'row {n:07}', 'needle' if n in (5, 200000, 200100) else '......', '.' * 20)"
    run = alice.run("python", source, profile="fast", timeout="120 s")
    assert len(run.stdout_raw) == 8 << 20
    page = visit(alice, f"/runs/{run.id}")
    expect(status(page)).to_have_text("Output limit")
    expect(terminal(page)).to_contain_text(run.stdout.splitlines()[-2])
    expect(page.get_by_text("These are the last 50,000 lines.")).to_be_visible()

    page.keyboard.press("/")
    page.keyboard.type("NEEDLE")
    expect(page.get_by_text("1 of 2")).to_be_visible()
    expect(terminal(page)).to_contain_text("row 0200000 needle")
    page.keyboard.press("Enter")
    expect(terminal(page)).to_contain_text("row 0200100 needle")
    button(page, "Only matching lines").click()
    expect(terminal(page)).to_have_text(re.compile(r"^row 0000005 needle \.+row 0200000 needle \.+row 0200100[^r]*$"))
    assert downloaded(page, page.get_by_role("link", name="Download the output")) == run.stdout_raw
