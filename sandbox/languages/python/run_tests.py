"""Runs pytest on the workspace, and reports a verdict only if every test that it collected has run.

Usage: run_tests.py ENTRY [--must-run=FILE] [PYTEST-ARGUMENT...]

No path is added to the arguments, so pytest and the project's configuration decide what is collected. The file
of --must-run is the exception: all of its tests run, and one of them must pass.
"""

import os
import sys
from collections.abc import Callable, Generator
from pathlib import Path

import pytest


class Defaults:
    """Where a run differs from a plain `pytest`."""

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
    """Lets pytest collect. If it finds no test, tries each tests.py, and with no test file at all, the entry point."""

    def __init__(self, entry: Path | None) -> None:
        self.entry = entry
        self.test_files: set[Path] = set()
        self.fallback_files: list[Path] = []
        self.found_a_test = False

    def pytest_collect_file(self, file_path: Path) -> None:
        if file_path.name == "tests.py":
            self.fallback_files.append(file_path)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        # A file that is searched for doctests is a kind of Module too, though it may be the solution or mere data.
        if isinstance(collector, pytest.Module) and not type(collector).__name__.startswith("Doctest"):
            self.test_files.add(collector.path)

    def pytest_itemcollected(self) -> None:
        """Also called for a test that is later deselected."""
        self.found_a_test = True

    def pytest_collection(self, session: pytest.Session) -> bool:
        session.perform_collect()
        if self.found_a_test or session.testsfailed:
            return True
        paths_given = session.config.args_source == pytest.Config.ArgsSource.ARGS
        if untried := [path for path in self.fallback_files if path not in self.test_files]:
            collect_files(session, untried)
        elif self.entry and not (self.test_files or paths_given or session.config.getoption("must_run")):
            collect_files(session, [self.entry])
        return True


def collect_files(session: pytest.Session, paths: list[Path]) -> None:
    """Replaces the session's tests with those of these files."""
    for path in paths:
        # pytest explains a failed assertion only in a file that this setting names.
        session.config.addinivalue_line("python_files", path.name)
    session.perform_collect([str(path) for path in paths])


class MustRun:
    """Collects the file of --must-run on its own, after the others, and lets no setting or hook leave out its tests."""

    def __init__(self, solution_files: Callable[[], set[Path]]) -> None:
        self.solution_files = solution_files
        self.path: Path | None = None
        self.tests: dict[str, pytest.Item] = {}

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addoption("--must-run", metavar="FILE", help="run all tests of this file, and require one to pass")

    def pytest_configure(self, config: pytest.Config) -> None:
        if name := config.getoption("must_run"):
            self.path = Path(os.path.abspath(name))

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest does not ask this about a file that it is given by name."""
        return collection_path == self.path or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str, obj: object
    ) -> list[pytest.Item] | None:
        """`from main import *` also brings in the solution's own tests, and any function that is named like one."""
        if collector.path != self.path or not name.lower().startswith("test"):
            return None
        origin = getattr(sys.modules.get(getattr(obj, "__module__", "")), "__dict__", {})
        is_imported = origin.get(name) is obj and origin.get("__file__") != str(self.path)
        return [] if is_imported and Path(origin.get("__file__") or "") in self.solution_files() else None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.path == self.path:
            self.tests[item.nodeid] = item

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        if self.path:
            others = [item for item in session.items if item.path != self.path]
            config = session.config
            config.option.keyword = config.option.markexpr = ""
            config.option.deselect = None
            config.addinivalue_line("python_functions", "test")
            config.addinivalue_line("python_classes", "Test")
            collect_files(session, [self.path])
            kept = set(session.items)
            dropped = [item for item in self.tests.values() if item not in kept]
            session.items = others + session.items + dropped
            session.testscollected = len(session.items)
        return result


class Verdict:
    def __init__(self, must_run: MustRun) -> None:
        self.must_run = must_run
        self.passed = self.failed = self.finished = 0

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.failed += report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        counts = not self.must_run.path or report.nodeid in self.must_run.tests
        self.passed += counts and report.when == "call" and report.passed
        self.failed += report.failed
        self.finished += report.when == "teardown"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.must_run.path and not self.passed and not self.failed:
            print(f"The tests of {self.must_run.path.name} must run, but none has passed.", file=sys.stderr)
        if self.failed or self.finished == session.testscollected:
            Path("/build/report").write_text(f"passed={self.passed} failed={self.failed}")


def main() -> int:
    # Not at the top: multiprocessing imports this file again, when its folder is no longer in sys.path.
    from runmoat_skips import SkipGuard

    workspace = Path.cwd()
    name = sys.argv.pop(1)
    entry = workspace / name if name else None
    collection = Collection(entry)
    skip_guard = SkipGuard(workspace, entry, collection.test_files)
    must_run = MustRun(skip_guard.solution_files)
    plugins = [Defaults(), collection, must_run, skip_guard, Verdict(must_run)]
    sys.path[0] = str(workspace)
    # The cache is kept out of the workspace, where it would count as a change.
    return pytest.main(["--tb=short", "-o", "cache_dir=/tmp/.pytest_cache", *sys.argv[1:]], plugins)


if __name__ == "__main__":
    sys.exit(main())
