import contextlib
from pathlib import Path

import pytest

from tests.support.api import Api
from tests.support.dockerd import Dockerd
from tests.support.models import Model
from tests.support.servers import Server
from tests.support.stack import DOCKER, ENGINE, WAY, Database, Stack, cgroups_of, processes_of


@pytest.fixture(scope="session")
def dockerd():
    with Dockerd() if DOCKER else contextlib.nullcontext() as daemon:
        yield daemon
        assert not daemon or daemon.containers() == []


@pytest.fixture(scope="session")
def stack(dockerd):
    settings = dict(zip(("engine", "runtime"), ENGINE.split("/"), strict=True)) if ENGINE != "oci/crun" else {}
    if WAY == "forks":
        settings["pool_size"] = 0  # with a pool, a principal's first run has no template
    stack = Stack(**settings, **{"docker_socket": dockerd.socket} if dockerd else {})
    if dockerd:
        stack.cli("image", "load")
    with stack:
        yield stack
        database = Database(stack, stack.url)
        faults = database.owner.rows("select * from runmoat.verify_audit()")
        ours = database.owner.rows("select id, reason from runmoat.runs where status = 'sandbox_error'")
        lost = database.owner.rows("select detail from runmoat.audit_events where kind = 'attempt.lost'")
        database.close()
        stack.cli("audit", "verify")
        assert '"level":"error"' not in (stack.settings["state_dir"] / "bridge.log").read_text()
    (worker,) = stack.status["workers"]
    assert (faults, ours, lost) == ([], [], []), "no program may break the audit log or make runmoat fail"
    assert not cgroups_of(worker["id"]) and not processes_of(worker["id"])
    assert "/run/runmoat" not in Path("/proc/self/mountinfo").read_text()
    assert not list(Path("/run/runmoat/private").iterdir())


@pytest.fixture
def db(stack):
    """The installation that tests share, with its worker."""
    database = Database(stack, stack.url)
    yield database
    database.close()


@pytest.fixture
def own_db(stack):
    """An installation of the test's own, with no worker until it starts one. Its id and keys are those of others."""
    database = Database(stack, stack.copy(stack.unused_installation))
    yield database
    database.close()


@pytest.fixture
def app_server(stack):
    """An application's own PostgreSQL, without runmoat."""
    with Server(stack) as server:
        yield server


@pytest.fixture
def alice(db):
    return db.user()


@pytest.fixture
def bob(db):
    return db.user()


@pytest.fixture
def api(stack, alice):
    """The shared bridge, as alice."""
    return Api.of(stack.status["bridge_url"], alice)


@pytest.fixture
def cli(stack, alice, tmp_path):
    """Runs the command line as alice, in a folder of the test's own."""

    def call(*words, **options):
        return stack.cli(*words, **{"cwd": tmp_path, "database_url": alice.url, **options})

    return call


@pytest.fixture
def model():
    """Starts scripted model servers."""
    with contextlib.ExitStack() as started:
        yield lambda *replies, **options: started.enter_context(Model(*replies, **options))


@pytest.fixture
def agent(db, model):
    """Gives the shared installation an agent with a scripted local model, in place of the one that has none."""

    def start(*replies, escalation=None, verdict="easy", api="ollama", **settings):
        local = model(*replies, verdict=verdict, api=api)
        local.agent = db.start_agent(**local.as_local() | (escalation.as_escalation() if escalation else {}) | settings)
        return local

    with db.stack.without_its_agent():
        yield start


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):  # one of pytest-xdist's processes; their parent prints the total
        return
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    passed, failed, errors, skipped = (len(reporter.stats.get(k, [])) for k in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
