import contextlib

import pytest

pytest.register_assert_rewrite("tests.chaos.checks", "tests.chaos.faults", "tests.chaos.load")

from tests.chaos.fleet import Fleet  # noqa: E402
from tests.chaos.network import become_router  # noqa: E402
from tests.chaos.proxy import Proxy  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def router():
    become_router()


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def fleet(cleanup):
    """With no worker until the test starts one."""
    return Fleet(cleanup)


@pytest.fixture
def proxy(fleet):
    with contextlib.closing(Proxy(fleet.server.host.address)) as proxy:
        yield proxy


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"{name}: {value}")
