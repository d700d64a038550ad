"""Installing, configuring, starting and stopping."""

import re
import stat
from pathlib import Path

import psycopg
import pytest

from tests.support.stack import ROOT, Client, Database, Stack, cgroups_of


def test_up_is_repeatable_and_down_keeps_the_data():
    with Stack(pool_size=0) as stack:
        assert (Path(stack.status["image"]) / "usr/bin/python3").exists()
        assert stack.cli("run", "-l", "bash", input="echo kept").out == "kept\n"
        assert "already up" in stack.cli("up").out
        assert stack.json("status")["workers"] == stack.status["workers"]
        for name in ("admin.url", "user.url", "worker.url", "postgres.password"):
            assert stat.S_IMODE((stack.settings["state_dir"] / name).stat().st_mode) == 0o600
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(stack.url, user="runmoat-db", password="")

        stack.cli("down")
        assert not cgroups_of(stack.status["workers"][0]["id"])
        assert "not running" in stack.cli("down").out
        assert stack.cli("status", check=False).returncode == 3
        assert "make up" in stack.cli("list", check=False).err

        stack.cli("up", slots=7)
        assert stack.cli("logs", "last").out == "kept\n"
        status = stack.json("status")
        assert (status["database_url"], status["workers"][0]["slots"]) == (stack.url, 7)
        assert "apt-get install crun" in stack.cli("up", runtime="missing", check=False).err


def test_init_installs_into_ones_own_database_and_up_uses_it(stack):
    state = stack.folder / "own-state"
    url = stack.empty_database()
    owner = Client(url)
    owner.rows("create extension pgcrypto; alter default privileges grant all on tables to public")
    assert not owner.value("select rolsuper from pg_roles where rolname = current_user")
    here = {"state_dir": state, "pool_size": 0}
    try:
        stack.cli("init", "--database-url", url, **here)
        logins = (state / "worker.url").read_text()
        assert "up to date" in stack.cli("init", "--database-url", url, **here).out
        assert (state / "worker.url").read_text() == logins
        stack.cli("up", **here)
        assert stack.cli("run", "-l", "py", input="print(1)", **here).out == "1\n"
        assert owner.value("select count(*) from runmoat.runs") == 1
        assert not owner.value("select has_table_privilege('runmoat_user', 'runmoat.principals', 'update')")
        assert not (state / "postgres").exists()
    finally:
        stack.cli("down", **here)
        owner.connection.close()


def test_migrate_repeats_and_reapplies_functions_without_losing_anything(stack, own_db):
    user = own_db.user(memory_mb=99)
    run_id = user.submit("bash", "echo survived")
    own_db.owner.rows("create view public.mine as select id from runmoat.runs")
    assert stack.json("migrate", database_url=own_db.url)["changed"] is False
    own_db.internals.outdate_functions()
    assert stack.json("migrate", database_url=own_db.url)["changed"] is True
    own_db.start_worker()
    assert user.wait(run_id).stdout == "survived\n"
    assert user.value("select rules -> 'memory_mb' from runmoat.policies") == 99


def test_a_schema_of_another_version_is_refused_by_name(stack, own_db):
    own_db.internals.record_migration(999)
    for command, url in [("migrate", own_db.url), ("list", own_db.url), ("worker", own_db.login("runmoat_worker"))]:
        assert "version 999, and this runmoat is too old" in stack.cli(command, database_url=url, check=False).err


def test_migrate_says_what_a_database_lacks_and_leaves_nothing(stack, db):
    latin = stack.empty_database("encoding 'LATIN1' locale 'C' template template0")
    assert "needs UTF8" in stack.cli("migrate", database_url=latin, check=False).err

    empty = Database(stack, stack.empty_database())
    assert "CREATE on the database" in stack.cli("migrate", database_url=empty.login(), check=False).err
    assert "runmoat init" in stack.cli("list", database_url=empty.url, check=False).err
    empty.owner.rows("create schema runmoat_worker")
    assert "already exists" in stack.cli("migrate", database_url=empty.url, check=False).err
    assert not empty.internals.schema_exists()
    empty.close()
    assert "grant runmoat_user to" in stack.cli("list", database_url=db.login(), check=False).err


def test_doctor_passes_here_and_prints_the_fix_elsewhere(stack):
    assert {finding["status"] for finding in stack.json("doctor")} == {"ok"}
    done = stack.cli("doctor", runtime="missing", image="/missing", check=False)
    assert done.returncode == 1
    assert re.search(r"problem +runtime .*\n +fix: +Install it \(apt-get install crun\)", done.out)
    assert re.search(r"problem +image .*\n +fix: +Build one", done.out)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_people_save_it_and_variables_override_it(stack, tmp_path, encoding):
    config = tmp_path / "réglages 1.conf"
    config.write_bytes('# notes\r\n\r\n  Runtime\t= "my crun"  # quoted\r\nslots=3 # few\r\n'.encode(encoding))
    assert '"my crun" is not installed' in stack.cli("doctor", config=config, check=False).out
    assert '"other" is not installed' in stack.cli("doctor", config=config, runtime="other", check=False).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nslot = 1", 'line 2: unknown setting "slot"'),
        ("slots = 0", "from 1 to 1024"),
        ("slots =", "from 1 to 1024"),
        ("ceiling_memory_mb = 1,024", "whole number"),
        ("slots = 1\nslots = 2", "set twice"),
        ("[worker]", 'expected "name = value"'),
        ("state_dir = here", "absolute path"),
    ],
)
def test_a_bad_setting_is_named_with_its_line(stack, tmp_path, text, message):
    (tmp_path / "bad.conf").write_text(text)
    assert message in stack.cli("list", config=tmp_path / "bad.conf", check=False).err


def test_every_setting_and_rule_is_documented(db):
    settings = re.findall(r"FIELD\((\w+)\),", (ROOT / "worker/common/config.c").read_text())
    rules = db.owner.value("select rules from runmoat.policies where name = 'default'")
    for names, page in [(settings, "configuration agent dashboard"), (rules, "limits")]:
        text = "".join((ROOT / f"docs/{name}.md").read_text() for name in page.split())
        assert len(names) > 10
        assert [name for name in names if f"`{name}`" not in text] == []
