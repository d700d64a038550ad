import concurrent.futures
import os
import signal
from types import SimpleNamespace

import pytest

from tests.support.models import Model
from tests.support.stack import BINARY, IMAGE, Client, Database, Stack, processes_of, wait_until
from tests.upgrade.contents import Contents
from tests.upgrade.release import MODEL_REPLIES, RELEASE, WAITING_ARGUMENT, Stored


@pytest.fixture(scope="session")
def released():
    """A full stack of the last release: what was stored in it, and what its views and functions then gave."""
    with Model(*MODEL_REPLIES) as model:
        settings = {"image": RELEASE / "image", "pool_size": 0, "anchor_interval_s": 1, **model.as_local()}
        with Stack(RELEASE / "build/runmoat", **settings) as stack:
            db = Database(stack, stack.url)
            try:
                stored = Stored(db)
                yield SimpleNamespace(stored=stored, contents=Contents(stored.readers, db.owner, stored.running))
            finally:
                db.close()


@pytest.fixture(scope="session")
def upgraded(released):
    """Upgrades that stack as docs/operations.md says. Returns what it then holds, before any work goes on."""
    stored = released.stored
    stack = stored.stack
    (old_worker,) = stack.status["workers"]
    (program,) = processes_of(old_worker["id"], WAITING_ARGUMENT.encode())
    log = stack.settings["state_dir"] / "worker.log"

    stack.binary, stack.settings["image"] = BINARY, IMAGE
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        up = thread.submit(stack.cli, "up")
        # The old worker drains once the schema is migrated. Only then may the program that it holds end.
        wait_until(lambda: "draining" in log.read_text() or up.done(), "the old worker drains", 90)
        os.kill(program, signal.SIGUSR1)
        up.result()
    stack.status = stack.json("status")
    # A prepared "select *" fails once its view has gained a column, so the changelog says to reconnect.
    for client in stored.db.clients:
        client.connection.close()
        client.connection = Client(client.url).connection

    rows = released.contents.read(stored.readers)
    stored.owner.rows("select runmoat.resume('upgraded')")
    return SimpleNamespace(old_worker=old_worker["id"], rows=rows)


@pytest.fixture
def old(released, upgraded):
    """What the release stored, in the stack that has since been upgraded."""
    return released.stored
