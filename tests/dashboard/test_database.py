"""The dashboard is a guest in a database whose defaults are somebody else's."""

import re
import time

from playwright.sync_api import expect
from psycopg import sql

from tests.dashboard.browser import button, confirm, downloaded, panel, status, write
from tests.dashboard.site import Dashboard
from tests.support.stack import wait_until

UNUSUAL = {
    "datestyle": "SQL, DMY",
    "intervalstyle": "sql_standard",
    "timezone": "Asia/Kathmandu",
    "bytea_output": "escape",
    "standard_conforming_strings": "off",
    "default_transaction_isolation": "serializable",
}


def test_it_works_whatever_the_databases_defaults(own_db, visitors):
    user = own_db.user("runmoat_user", "runmoat_admin", "runmoat_auditor")
    own_db.start_worker()
    database = sql.Identifier(own_db.owner.connection.info.dbname)
    for name, value in UNUSUAL.items():
        own_db.owner.rows(sql.SQL("alter database {} set {} = {}").format(database, sql.Identifier(name), value))
    dashboard = Dashboard(own_db, bridge_url="http://127.0.0.1:0")

    page = visitors.signed_in(dashboard, user, "/new")
    (cookie,) = page.context.cookies()
    assert abs(cookie["expires"] - time.time() - 12 * 3600) < 600
    page.get_by_label("Language").select_option("bash")
    write(page, "Source", r"mkdir ab; printf 'a\\b\xff\0' > ab/c.bin")
    button(page, "Run").click()
    expect(status(page)).to_have_text("Succeeded")
    assert downloaded(page, page.get_by_role("link", name="Download ab/c.bin")) == b"a\\b\xff\0"

    page.goto("/runs")
    expect(panel(page, "Runs")).to_contain_text(r"mkdir ab; printf 'a\\b")
    expect(panel(page, "Runs").locator("time")).to_have_attribute("datetime", re.compile(r"^\d{4}-.*\+00:00$"))
    for path, shown in [("/activity", "Ended"), ("/workers", "Workers"), ("/audit", "Events"), ("/keys", "Keys")]:
        page.goto(path)
        expect(panel(page, shown)).to_be_visible()


def test_a_request_that_waited_for_a_lock_sees_the_latest_rows(own_db, visitors):
    admin, target = own_db.user("runmoat_admin"), own_db.user(memory_mb=64)
    database = sql.Identifier(own_db.owner.connection.info.dbname)
    own_db.owner.rows(sql.SQL("alter database {} set default_transaction_isolation = serializable").format(database))
    page = visitors.signed_in(Dashboard(own_db), admin, "/policies")
    page.get_by_label("Find a principal").fill(target.name)
    with own_db.owner.connection.transaction():
        own_db.owner.rows("select runmoat.assign_policy(%s, 'default')", target.name)
        confirm(page, "Suspend", "Suspend")
        wait_until(lambda: admin.rows("select 1 from pg_locks where not granted"), "the request waits")
    expect(button(page, "Reinstate")).to_be_visible()
