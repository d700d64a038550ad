"""A dump of the last release's database, restored on another server and migrated there."""

import contextlib
import subprocess

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.stack import Database
from tests.upgrade.catalogue import assert_same_catalogue
from tests.upgrade.release_internals import STALE_FUNCTIONS

WRONG_PRIVILEGES = """
    grant select on runmoat.runs to runmoat_monitor;
    revoke execute on function runmoat.submit from runmoat_user"""


def restore(old, db, *options):
    command = [db.stack.program("pg_restore"), "--single-transaction", *options, "-d", db.url]
    subprocess.run([*command, old.backup / "runmoat.dump"], check=True)


def assert_like_fresh(db):
    """A dump rewords some definitions, such as a view's nested ORs, so both sides go through one."""
    assert_same_catalogue(db.stack.restore(db.stack.url), db.stack.restore(db.url))


@pytest.fixture(scope="module")
def logins(released, stack):
    """Makes the release's users on the new server, as restoring the roles would. Maps their names to URLs."""
    old = released.stored
    with contextlib.closing(Database(stack, stack.url)) as db:
        return {user.name: db.login("runmoat_user", name=user.name) for user in (old.alice, old.bob, old.mallory)}


@pytest.fixture
def empty_db(stack, logins):
    with contextlib.closing(Database(stack, stack.empty_database())) as db:
        yield db


def test_a_restored_dump_is_migrated_whole(released, stack, logins, empty_db):
    old, db = released.stored, empty_db
    restore(old, db)
    stack.cli("migrate", database_url=db.url)

    alice, bob = (
        db.connect(make_conninfo(logins[name], dbname=db.owner.connection.info.dbname)) for name in ("alice", "bob")
    )
    released.contents.assert_kept(released.contents.read([db.owner, alice, bob]))
    assert_like_fresh(db)
    verify = ["audit", "verify", "--key", old.backup / "public.key"]
    assert stack.json(*verify, database_url=db.url, anchor_url=old.backup / "anchors")["faults"] == []

    db.owner.rows("select runmoat.resume('restored')")
    db.start_worker()
    assert alice.wait(old.queued).passed


def test_migrating_drops_stale_functions_and_always_resets_privileges(released, stack, empty_db):
    restore(released.stored, empty_db, "--no-privileges")
    empty_db.owner.rows(STALE_FUNCTIONS)
    stack.cli("migrate", database_url=empty_db.url)
    assert_like_fresh(empty_db)

    empty_db.owner.rows(WRONG_PRIVILEGES)
    empty_db.internals.open_schema_to_everyone()
    stack.cli("migrate", database_url=empty_db.url)
    assert_like_fresh(empty_db)
