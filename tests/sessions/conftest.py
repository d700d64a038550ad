import pytest

from tests.support.sessions import Session


@pytest.fixture
def python(alice):
    with Session(alice) as session:
        yield session


@pytest.fixture
def node(alice):
    with Session(alice, "javascript") as session:
        yield session
