import pytest

from tests.support.registry import Registry


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry


@pytest.fixture
def start(own_db, registry, tmp_path):
    """Starts a worker that installs from the registry."""

    def start_worker(**settings):
        return own_db.start_worker(**{"layer_dir": tmp_path / "layers", **registry.settings, **settings})

    return start_worker
