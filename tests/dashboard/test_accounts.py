"""Two tabs share a cookie. After one signs in as somebody else, the other must not act or read as them."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import button, confirm, panel, status, write


@pytest.fixture
def switch(site):
    """Signs a client in, in a second tab beside the page, and gives that tab."""

    def sign_in(page, client):
        tab = page.context.new_page()
        tab.goto(site.dashboard.link(client))
        expect(button(tab, f"Account: {client.name}")).to_be_visible()
        return tab

    return sign_in


def notice(page):
    return page.get_by_text("This browser has signed in as another account.", exact=True)


def test_the_first_tab_says_so_and_submits_nothing_until_its_account_is_back(visit, switch, alice, bob):
    page = visit(alice, "/new")
    write(page, "Source", "print('hers')")
    switch(page, bob)
    expect(notice(page)).to_be_visible()
    with page.expect_response("**/v1/runs?*") as answer:
        button(page, "Run").click()
    assert (answer.value.status, bob.rows("select 1 from runmoat.runs")) == (412, [])

    switch(page, alice)
    expect(notice(page)).to_be_hidden()
    button(page, "Run").click()
    expect(status(page)).to_have_text("Succeeded")
    assert alice.value("select source from runmoat.runs") == "print('hers')"


def test_it_makes_no_key_for_the_other_account_and_does_not_sign_it_out(visit, switch, alice, bob):
    page = visit(alice, "/keys")
    tab = switch(page, bob)
    dialog = confirm(page, "New key", "Make the key", Name="for CI")
    expect(dialog.get_by_role("alert")).to_contain_text("signed in as another account")
    assert bob.rows("select 1 from runmoat.keys") == []
    button(dialog, "Go back").click()
    button(page, f"Account: {alice.name}").click()
    with page.expect_response("**/api/session") as answer:
        page.get_by_role("menuitem", name="Sign out").click()
    assert (answer.value.status, tab.request.get("/api/v1/me").status) == (412, 200)


def test_no_list_or_page_shows_the_other_accounts_things_under_the_old_name(visit, switch, alice, bob):
    bob.run("bash", "echo his")
    bob.rows("select runmoat.create_key('his key')")
    page = visit(alice)
    with page.expect_response(lambda answer: "/api/v1/runs" in answer.url and answer.status == 412):
        switch(page, bob)
    expect(panel(page, "Runs")).to_contain_text("No runs yet")
    page.get_by_role("link", name="Keys").click()
    page.wait_for_url("**/keys")
    expect(page.get_by_role("main")).to_have_text("This page was made for another account")
    button(page, "Reload it as the other account").click()
    expect(button(page, f"Account: {bob.name}")).to_be_visible()
    expect(panel(page, "Keys")).to_contain_text("his key")


def test_its_downloads_are_refused_even_if_the_other_account_may_read_them(visit, switch, alice, admin):
    page = visit(alice, f"/runs/{alice.run('bash', 'echo hers | tee a.svg').id}")
    names = ("Download the output", "Download a.svg", "Receipt")
    links = [page.get_by_role("link", name=name).get_attribute("href") for name in names]
    assert [page.request.get(link).status for link in links] == [200] * 3
    switch(page, admin)
    assert [page.request.get(link).status for link in links] == [412] * 3


def test_a_draft_stays_with_its_account(visit, switch, alice, bob):
    page = visit(alice, "/new")
    page.get_by_label("Input (stdin)").fill("her secret")
    switch(page, bob)
    page.reload()
    expect(page.get_by_label("Input (stdin)")).to_have_value("")
