"""Runs pytest on the workspace, and reports a verdict only if every test that it collected has run.

Usage: run_tests.py ENTRY [--must-run=FILE | --self-check] [PYTEST-ARGUMENT...]

No path is added to the arguments, so pytest and the project's configuration decide what is collected. The file
of --must-run is the exception: all of its tests run, and one of them must pass.
"""

import ast
import os
import re
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import _pytest.assertion.rewrite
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

    def __init__(self, solution_files: Callable[[], set[Path]], instrument: Callable[[ast.Module], ast.Module]) -> None:
        self.instrument = instrument
        self.solution_files = solution_files
        self.path: Path | None = None
        self.tests: dict[str, pytest.Item] = {}

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addoption("--must-run", metavar="FILE", help="run all tests of this file, and require one to pass")

    def pytest_configure(self, config: pytest.Config) -> None:
        if name := config.getoption("must_run"):
            self.path = Path(os.path.abspath(name))
            self.count_assertions()

    def count_assertions(self) -> None:
        """pytest has no hook for the syntax tree of a test file, so this wraps the function that rewrites it."""
        rewrite = _pytest.assertion.rewrite.rewrite_asserts

        def count_and_rewrite(tree: ast.Module, source: bytes, path: str, *more: Any) -> None:
            rewrite(self.instrument(tree) if Path(path) == self.path else tree, source, path, *more)

        _pytest.assertion.rewrite.rewrite_asserts = count_and_rewrite  # type: ignore[assignment]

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
    def __init__(self, must_run: MustRun, has_checked: Callable[[], bool]) -> None:
        """has_checked is false if the file that must run has assertions, and none of them has run."""
        self.must_run = must_run
        self.has_checked = has_checked
        self.passed = self.failed = self.finished = 0
        self.has_ended = False
        self.rows: dict[str, tuple[str, str, str, str]] = {}
        self.failed_lines: set[int] = set()

    def add_row(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        """A test that fails in two of its phases keeps the first."""
        is_call = getattr(report, "when", "") == "call"
        verdict = (
            "accepted" if report.passed else "skipped" if report.skipped else "wrong_answer" if is_call else "failed"
        )
        reason = " ".join(re.findall(r"^E +(.*)", report.longreprtext, re.MULTILINE))
        milliseconds = str(round(getattr(report, "duration", 0) * 1000))
        if (is_call or not report.passed) and self.rows.get(report.nodeid, ["accepted"])[0] == "accepted":
            self.rows[report.nodeid] = verdict, milliseconds, report.nodeid, reason
        self.failed_lines.update(map(int, re.findall(r"^\S+:(\d+): in ", report.longreprtext, re.MULTILINE)))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.failed += report.failed
        self.add_row(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        counts = not self.must_run.path or report.nodeid in self.must_run.tests
        self.passed += counts and report.when == "call" and report.passed
        self.failed += report.failed
        self.finished += report.when == "teardown"
        self.add_row(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.passed *= self.has_checked()
        if self.must_run.path and not self.passed and not self.failed:
            print(f"The tests of {self.must_run.path.name} must run, but none has passed.", file=sys.stderr)
        self.has_ended = bool(self.failed) or self.finished == session.testscollected


def main() -> int:
    # Not at the top: multiprocessing imports this file again, when its folder is no longer in sys.path.
    import runmoat_self_check as self_check
    from runmoat_checks import Checks
    from runmoat_skips import SkipGuard

    workspace = Path.cwd()
    name, *arguments = sys.argv[1:]
    entry = workspace / name if name else None
    checks_itself = "--self-check" in arguments
    if entry and checks_itself and not self_check.needs_runner(entry):
        return self_check.run(entry)
    arguments = [f"--must-run={name}" if word == "--self-check" else word for word in arguments]
    checks = Checks(any_failure=not checks_itself)
    collection = Collection(entry)
    skip_guard = SkipGuard(workspace, entry, collection.test_files)
    must_run = MustRun(skip_guard.solution_files, checks.instrument)
    verdict = Verdict(must_run, lambda: bool(checks.reached or not checks.written))
    plugins = [Defaults(), collection, must_run, skip_guard, verdict]
    sys.argv[1:], sys.path[0] = arguments, str(workspace)
    sys.modules["sitecustomize"].add_sources()
    # The cache is kept out of the workspace, where it would count as a change.
    status = pytest.main(["--tb=short", "-o", "cache_dir=/tmp/.pytest_cache", *arguments], plugins)
    if verdict.has_ended and checks_itself:
        self_check.report_assertions(checks, bool(verdict.failed), verdict.failed_lines)
    elif verdict.has_ended:
        self_check.write_report(verdict.passed, verdict.failed, list(verdict.rows.values()))
    return status


if __name__ == "__main__":
    sys.exit(main())
