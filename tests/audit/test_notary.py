"""Sealing, signing and anchoring."""

from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from tests.support import formats
from tests.support.stack import Database, wait_until


def checkpoints_are_of_one_tree(database, notary):
    leaves = [formats.leaf(event.hash) for event in database.internals.sealed_events()]
    notes = database.internals.checkpoints()
    for note in notes + [path.read_text() for path in notary.anchors.glob("*.checkpoint")]:
        size, root = formats.open_checkpoint(note, notary.key.read_text())
        assert root == formats.root_of(leaves[:size])
    return len(notes)


def test_the_local_stack_seals_anchors_and_verifies_as_its_own_user(stack, alice):
    alice.run("bash", "true")
    audit = wait_until(
        lambda: (a := stack.json("status")["audit"])["unsealed"] == 0 and a["anchored"] and a, "it is sealed"
    )
    assert audit["problem"] is None
    assert "0 faults" in stack.cli("audit", "verify").out
    key = stack.settings["state_dir"] / "notary/key.pem"
    assert (key.owner(), key.stat().st_mode & 0o777) == ("runmoat-notary", 0o600)


def test_two_notaries_never_fork_the_log_though_they_are_killed(own_db):
    first = own_db.start_notary()
    second = own_db.start_notary(like=first)
    assert Path(f"/proc/{first.process.pid}/status").read_text().count("Uid:\t0") == 0
    user = own_db.user()
    for round_ in range(8):
        sealed = first.status().sealed
        user.rows("select runmoat.submit('bash', 'true') from generate_series(1, 150)")
        victim = (first, second)[round_ % 2]
        victim.process.kill()
        victim.process.wait()
        victim.restart()
        wait_until(lambda s=sealed: first.status().sealed > s, "more is sealed")
    first.settle()
    assert checkpoints_are_of_one_tree(own_db, first) >= 8
    assert first.verify()["faults"] == []
    assert "contradicts" not in first.log.read_text() + second.log.read_text()


def test_it_anchors_at_its_interval_and_again_when_idle(own_db):
    notary = own_db.start_notary(anchor_interval_s=3600)
    wait_until(lambda: notary.status().anchored, "the first anchor is made at once")
    own_db.user().submit("bash", "true")
    wait_until(lambda: notary.status().unsealed == 0, "it is sealed")
    assert len(list(notary.anchors.iterdir())) == 1
    notary.stop()
    notary.restart(anchor_interval_s=1, anchor_idle_s=1)
    wait_until(lambda: len(list(notary.anchors.glob(f"*-{notary.status().sealed:019}-*"))) >= 2, "it is anchored again")


def test_an_outage_loses_nothing_and_shows(own_db):
    user = own_db.user()
    user.submit("bash", "true")
    assert own_db.user("runmoat_admin").value("select problem from runmoat.audit_status") == "no notary is running"
    notary = own_db.start_notary()
    notary.settle()
    notary.anchors.chmod(0o555)
    user.submit("bash", "true")
    wait_until(lambda: "could not anchor" in (notary.status().problem or ""), "the outage shows")
    assert notary.status().anchored < notary.status().sealed
    notary.anchors.chmod(0o755)
    notary.settle()
    assert notary.status().problem is None
    assert notary.verify()["faults"] == []


@pytest.mark.parametrize("forgetful", [False, True], ids=["by its own last checkpoint", "by the anchors"])
def test_a_restored_database_is_refused_until_a_new_epoch_begins(stack, own_db, forgetful):
    notary = own_db.start_notary()
    user = own_db.user()
    user.submit("bash", "echo kept")
    notary.settle()
    restored = Database(stack, stack.restore(own_db.url))
    kept = notary.status().sealed
    user.rows("select runmoat.submit('bash', 'echo lost') from generate_series(1, 3)")
    notary.settle()
    notary.stop()
    try:
        name = restored.owner.connection.info.dbname
        notary.settings["database_url"] = make_conninfo(notary.settings["database_url"], dbname=name)
        notary.auditor = restored.connect(make_conninfo(notary.auditor.url, dbname=name))
        if forgetful:
            (notary.folder / "last.checkpoint").unlink()
        restored.user().rows("select runmoat.submit('bash', 'echo new') from generate_series(1, 9)")
        notary.restart()
        wait_until(lambda: "contradicts" in (notary.status().problem or ""), "it refuses")
        assert notary.status().sealed == kept
        assert "restored" in notary.verify()["faults"][0]["fault"]

        restored.owner.rows("select runmoat_notary.begin_epoch(2, 'the owner alone', '')")
        wait_until(lambda: "in epoch 2" in (notary.status().problem or ""), "it refuses that too")
        assert notary.verify()["faults"]

        assert f"keeping {kept} " in stack.cli("audit", "new-epoch", "disk lost", **notary.settings).out
        notary.settle()
        report = notary.verify()
        assert report["faults"] == []
        assert f"had anchored {kept + 3}" in report["notes"][0]
        event = notary.auditor.value("select detail from runmoat.audit_events where detail ->> 'reason' = 'disk lost'")
        assert formats.open_checkpoint(event["superseded"], notary.key.read_text())[0] == kept + 3
    finally:
        notary.stop()
        restored.close()


def test_a_notary_serves_one_installation_and_one_folder_one_notary(stack, db, own_db):
    notary = own_db.start_notary()
    assert "notary_dir of its own" in stack.cli("notary", check=False, **notary.settings).err
    other = notary.settings | {"database_url": db.login("runmoat_notary")}
    assert "another installation" in stack.cli("notary", check=False, **other).err


def test_the_key_can_be_changed_and_verifiers_then_take_both(stack, own_db):
    old = own_db.start_notary()
    old.settle()
    old.stop()
    own_db.user().submit("bash", "true")
    new = own_db.start_notary(anchor_url=old.anchors)
    new.settle()
    assert "not signed" in new.verify()["faults"][0]["fault"]
    both = stack.json(
        "audit", "verify", "--key", old.key, "--key", new.key, **new.settings | {"database_url": own_db.url}
    )
    assert (both["faults"], both["anchored"]) == ([], both["events"])
    assert new.auditor.value("select count(*) from runmoat.audit_events where kind = 'key.rotated'") == 2
