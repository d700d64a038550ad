"""What programs and users wrote stays text. The visitors fixture fails a test in which any script opens a dialog."""

from playwright.sync_api import expect

from tests.dashboard.browser import panel, terminal

MARKUP = "<img src=x onerror=alert(1)>"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"><script>alert(2)</script></svg>'


def test_markup_in_output_names_labels_and_errors_is_shown_as_written(visit, alice):
    source = (
        f"# </script>{MARKUP}\nprint({MARKUP!r})\nopen({MARKUP!r}, 'w').write({MARKUP!r})\nraise OSError({MARKUP!r})"
    )
    run = alice.run("python", source, labels={MARKUP: MARKUP, "name": "a\u202etxt.exe"})
    page = visit(alice, f"/runs/{run.id}")
    expect(terminal(page)).to_contain_text(MARKUP)
    expect(page.get_by_role("note")).to_contain_text(MARKUP)
    expect(panel(page, "Changed files").get_by_role("button", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("table", name="Diff")).to_contain_text(MARKUP)
    expect(page.get_by_role("link", name=r"name=a\u202etxt.exe")).to_be_visible()
    assert page.locator("img").count() == 0
    page.get_by_role("link", name=f'"{MARKUP}"="{MARKUP}"').click()
    expect(panel(page, "Runs")).to_contain_text(f"# </script>{MARKUP}")
    assert page.locator("img").count() == 0


def test_escapes_do_nothing_but_colour_and_move_within_the_output(visit, alice):
    source = r"""
printf 'kept \e]8;;http://127.0.0.1:9/\e\\link\e]8;;\e\\ \e]0;title\a\e]52;c;eA==\a'
printf '\e[2J\e[3J\ec\e[?1049h\e[?1003h\e[6n\e[999999999b\e[999999999L\eP$qm\e\\\xc2\x9b2J'
printf '\e[3'; sleep 0.2; printf '1mred\e[0m\n10%%\r\e[Kdone\n\e]0;never ended\nlast'
"""
    page = visit(alice, f"/runs/{alice.run('bash', source).id}")
    rows = terminal(page).locator("> div").filter(has=page.locator("span"))
    expect(rows).to_have_text(["kept link \ufffd2Jred", "done", "␛]0;never ended", "last"])
    expect(terminal(page).locator(".xterm-fg-1")).to_have_text("red")
    assert page.locator(".enable-mouse-events, [class*=xterm-underline]").count() == 0


def test_an_svg_is_drawn_and_its_script_never_runs(visit, alice):
    run = alice.run("bash", "cat > a.svg", stdin=SVG)
    page = visit(alice, f"/runs/{run.id}")
    image = page.get_by_role("img", name="a.svg")
    expect(image).to_have_js_property("naturalWidth", 9)
    for address in (image.get_attribute("src"), page.get_by_role("link", name="Download a.svg").get_attribute("href")):
        answer = page.request.get(address)
        assert (answer.text(), answer.headers["x-content-type-options"]) == (SVG, "nosniff")
        assert answer.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
        with page.expect_download():
            page.evaluate("address => location.assign(address)", address)


def test_a_script_that_did_get_into_a_page_would_not_run(visit, visitors, alice):
    page = visit(alice)
    with page.expect_console_message(lambda line: "Content Security Policy" in line.text):
        page.evaluate("markup => document.body.insertAdjacentHTML('beforeend', markup)", MARKUP)
    assert "1" not in visitors.faults
    visitors.faults.clear()
