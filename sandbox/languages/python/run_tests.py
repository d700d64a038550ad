"""Runs pytest on the workspace, and reports a verdict only if every test that it collected has run.

Usage: run_tests.py ENTRY [PYTEST-ARGUMENT...]

No path is added to the arguments, so pytest and the project's configuration decide what is collected.
"""

import sys
from collections.abc import Generator
from pathlib import Path

import pytest


class Defaults:
    """Where a run differs from a plain `pytest`."""

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        # This replaces pytest's own default, so a project's python_files still overrules it.
        parser.addini("python_files", "patterns of test files", "args", ["test_*.py", "*_test.py", "tests.py"])

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        # Quiet, unless -v or -q was given. An option of ours would cancel the one, and double the other.
        config.option.verbose = config.option.verbose or -1
        # The processes of pytest-xdist would not have these plugins, so all tests run in this one.
        config.option.numprocesses = 0
        return (yield)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """A zip made on a Mac has these beside the real files. None leaves the decision to pytest."""
        return collection_path.name.startswith("._") or collection_path.name == "__MACOSX" or None


class Collection:
    """Adds to what pytest collects: the entry point if there is no test file, and the file named by also_collect."""

    def __init__(self, entry: Path | None) -> None:
        self.entry = entry
        self.test_files: set[Path] = set()

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addini("also_collect", "a file to collect, whatever the rest of the configuration says")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        # A file that is searched for doctests is a kind of Module too, though it may be the solution or mere data.
        if isinstance(collector, pytest.Module) and not type(collector).__name__.startswith("Doctest"):
            self.test_files.add(collector.path)

    def pytest_collection(self, session: pytest.Session) -> bool:
        config = session.config
        session.perform_collect()
        found = bool(self.test_files or session.items or session.testsfailed)
        if name := config.getini("also_collect"):
            self.add(session, config.invocation_params.dir / name)
        elif self.entry and not found and config.args_source != pytest.Config.ArgsSource.ARGS:
            self.add(session, self.entry)
        return True

    def add(self, session: pytest.Session, path: Path) -> None:
        if path not in self.test_files:
            earlier = session.items
            session.perform_collect([str(path)])
            session.items[:0] = earlier
            session.testscollected = len(session.items)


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


def main() -> int:
    # Not at the top: multiprocessing imports this file again, when its folder is no longer in sys.path.
    from runmoat_skips import SkipGuard

    workspace = Path.cwd()
    name = sys.argv.pop(1)
    entry = workspace / name if name else None
    collection = Collection(entry)
    plugins = [Defaults(), collection, SkipGuard(workspace, entry, collection.test_files), Verdict()]
    sys.path[0] = str(workspace)
    # The cache is kept out of the workspace, where it would count as a change.
    return pytest.main(["--tb=short", "-o", "cache_dir=/tmp/.pytest_cache", *sys.argv[1:]], plugins)


if __name__ == "__main__":
    sys.exit(main())
