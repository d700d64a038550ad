"""Events that were signed, not yet anchored, and then lost in a restore."""

import json

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.stack import Database, wait_until


class Loss:
    """A restored copy that lacks the last run, whose receipt and checkpoint an outsider has kept."""

    def __init__(self, stack, database, folder):
        self.stack, self.folder = stack, folder
        self.notary = notary = database.start_notary(anchor_interval_s=3600)
        self.user = database.user()
        self.keep("kept")
        self.restored = Database(stack, stack.restore(database.url))
        self.keep("lost")
        notary.process.kill()
        notary.process.wait()
        assert notary.status().anchored < notary.status().sealed
        name = self.restored.owner.connection.info.dbname
        notary.settings["database_url"] = make_conninfo(notary.settings["database_url"], dbname=name)
        notary.auditor = self.restored.connect(make_conninfo(notary.auditor.url, dbname=name))

    def keep(self, name):
        run_id = self.user.submit("cobol", name, on_refusal="record")
        receipt = wait_until(lambda: self.user.value("select runmoat.receipt(%s)", run_id), "it is sealed")
        (self.folder / f"{name}.json").write_text(json.dumps(receipt))
        (self.folder / f"{name}.checkpoint").write_text(receipt["checkpoint"])

    def verify(self, *words, elsewhere=True, check=True):
        """Elsewhere, there are the anchors and the public key, and nothing else of the notary's."""
        settings = self.notary.settings | {"database_url": self.notary.auditor.url}
        settings |= {"notary_dir": self.folder} if elsewhere else {}
        words = ["audit", "verify", "--json", "--key", self.notary.key, *words]
        done = self.stack.cli(*words, cwd=self.folder, check=False, **settings)
        if not check:
            return done
        report = json.loads(done.out)
        assert done.returncode == bool(report["faults"])
        return report

    def begin_epoch(self):
        self.stack.cli("audit", "new-epoch", "disk lost", **self.notary.settings)


@pytest.fixture
def loss(stack, own_db, tmp_path):
    loss = Loss(stack, own_db, tmp_path)
    yield loss
    loss.notary.stop()
    loss.restored.close()


def test_on_the_notarys_host_it_is_a_fault_and_elsewhere_it_cannot_be_known(loss):
    (fault,) = loss.verify(elsewhere=False)["faults"]
    assert "the notary's last checkpoint covers" in fault["fault"]
    report = loss.verify()
    assert (report["faults"], "cannot know" in report["notes"][0]) == ([], True)


def test_a_notary_that_finds_the_loss_anchors_at_once_so_that_anyone_sees_it(loss):
    loss.notary.restart()
    assert "was restored" in loss.verify()["faults"][0]["fault"]


@pytest.mark.parametrize("anchored", [True, False], ids=["by the anchors", "by the epoch's event"])
def test_after_a_new_epoch_every_verification_reports_the_loss(loss, anchored):
    before = set(loss.notary.anchors.iterdir())
    loss.begin_epoch()
    if not anchored:  # the release did not anchor the old epoch's last checkpoint
        (old_epochs_last,) = set(loss.notary.anchors.glob("000001-*")) - before
        old_epochs_last.unlink()
    for elsewhere in (True, False):
        report = loss.verify(elsewhere=elsewhere)
        assert (report["faults"], report["lost"]) == ([], 1)
        assert "up to 1 events were lost" in report["notes"][0]


@pytest.mark.parametrize("new_epoch", [False, True], ids=["before a new epoch", "after"])
def test_each_receipt_and_checkpoint_that_is_given_must_be_in_the_log(loss, new_epoch):
    if new_epoch:
        loss.begin_epoch()
    kept = ["--receipt", "kept.json", "--checkpoint", "kept.checkpoint"]
    assert loss.verify(*kept)["faults"] == []
    for option, name in [("--receipt", "lost.json"), ("--checkpoint", "lost.checkpoint")]:
        assert name in loss.verify(option, name, *kept)["faults"][0]["fault"]


def test_a_file_that_the_notary_did_not_sign_is_an_error_and_one_saved_on_windows_is_not(loss):
    note = (loss.folder / "kept.checkpoint").read_text()
    (loss.folder / "windows").write_text(note, encoding="utf-8-sig", newline="\r\n")
    assert loss.verify("--checkpoint", "windows")["faults"] == []
    (loss.folder / "forged").write_text(note.replace("/1\n", "/2\n"))
    for words, message in [
        (["--checkpoint", "forged"], "forged: it is not signed"),
        (["--checkpoint", "kept.json"], "kept.json"),
        (["--receipt", "kept.checkpoint"], "kept.checkpoint: the receipt does not hold"),
        (["--receipt", "missing"], "missing"),
    ]:
        done = loss.verify(*words, check=False)
        assert (done.returncode, message in done.err) == (2, True), done.err


def test_a_notary_that_stops_cleanly_seals_and_anchors_first(own_db):
    notary = own_db.start_notary(anchor_interval_s=3600)
    own_db.user().submit("bash", "true")
    notary.stop()
    report = notary.verify()
    assert (report["faults"], report["notes"], report["anchored"]) == ([], [], report["events"])
