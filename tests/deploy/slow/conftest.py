import pytest

from tests.deploy.slow.network import Network
from tests.deploy.slow.servers import Certificate, Postgres, serve_webhook


@pytest.fixture(scope="module")
def network():
    with Network() as network:
        yield network


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="module")
def postgres(network, certificate):
    with Postgres(network, certificate) as guest:
        yield guest.start()


@pytest.fixture(scope="module")
def webhook(network, certificate):
    return serve_webhook(network, certificate)
