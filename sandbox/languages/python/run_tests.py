"""Runs pytest on the workspace, and reports a verdict only if every test that it collected has run.

Usage: run_tests.py ENTRY [PYTEST-ARGUMENT...]
"""

import re
import sys
from pathlib import Path

import pytest


class Verdict:
    def __init__(self) -> None:
        self.passed = self.failed = self.finished = 0

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.failed += report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.passed += report.when == "call" and report.passed
        self.failed += report.failed
        self.finished += report.when == "teardown"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.failed or self.finished == session.testscollected:
            Path("/build/report").write_text(f"passed={self.passed} failed={self.failed}")


def targets(entry: str) -> list[str]:
    """The usual test files, and the entry point if it has tests of its own or there is nothing else."""
    found = {str(path) for pattern in ("test_*.py", "*_test.py", "tests.py") for path in Path().rglob(pattern)}
    if entry and (not found or re.search(rb"^(async def test|def test|class .*Test)", Path(entry).read_bytes(), re.M)):
        found.add(str(Path(entry)))
    return [f"./{path}" for path in sorted(found)]


if __name__ == "__main__":
    sys.path[0] = str(Path.cwd())
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", *sys.argv[2:]]
    sys.exit(pytest.main([*options, *targets(sys.argv[1])], plugins=[Verdict()]))
