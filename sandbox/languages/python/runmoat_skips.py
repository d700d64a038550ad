"""A pytest plugin that turns a skip or an xfail into a failure when the solution, and not the tests, raised it.

Otherwise a solution could pass by skipping each test that it cannot answer. The exception's traceback shows who raised
it. Only test modules, plugins such as conftest.py, installed packages and files under test/ or tests/ may skip.
"""

import ast
import contextlib
import functools
import os
import re
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from types import TracebackType

import pytest

TEST_MODULE_NAME = re.compile(r"(test_.*|.*_test|tests)\.py")
TEST_FOLDERS = {"test", "tests"}
SKIP_NAME = re.compile(r"skip|xfail", re.IGNORECASE)
EXPLANATION = "The solution skipped this test, which only the tests may do."
ADVICE = "A helper of the tests may skip if it is in conftest.py or under tests/."

Caught = pytest.ExceptionInfo[BaseException]


def is_skip(error: BaseException | None) -> bool:
    # Importing unittest takes time, and a run that has not done so has no SkipTest.
    skip_test = getattr(sys.modules.get("unittest"), "SkipTest", ())
    return isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception, skip_test))


@functools.cache
def imported_names(path: Path) -> set[str]:
    """The dotted names in a file's import statements, and the packages that hold them."""
    names: set[str] = set()
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = node.module.split(".") if isinstance(node, ast.ImportFrom) and node.module else []
                for alias in node.names:
                    parts = package + alias.name.split(".")
                    names.update(".".join(parts[: count + 1]) for count in range(len(parts)))
    return names


class SkipGuard:
    def __init__(self, workspace: Path, entry: Path | None, test_files: set[Path]) -> None:
        """test_files is filled in as pytest collects."""
        self.workspace = workspace
        self.entry = entry
        self.test_files = test_files
        self.plugin_files: set[Path] = set()
        self.files_with_tests: set[Path] = set()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.files_with_tests.add(item.path)

    def pytest_plugin_registered(self, plugin: object) -> None:
        """Each conftest.py is a plugin."""
        if name := getattr(plugin, "__file__", None):
            self.plugin_files.add(Path(name))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.skipped and (call := getattr(report, "call", None)):
            self.fail_if_raised_by_solution(report, call.excinfo, collector.path)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        # pytest's unittest plugin replaces a SkipTest with a skip that has no traceback. It also fills in the
        # exception of a TestCase only now.
        raised = call.excinfo
        report = yield
        if report.skipped and self.is_marked_by_solution(item):
            self.fail(report, f"{item.location[0]}:1: in pytestmark\nE   Skipped: {EXPLANATION}")
        elif report.skipped:
            self.fail_if_raised_by_solution(report, raised or call.excinfo, item.path)
        return report

    def fail_if_raised_by_solution(
        self, report: pytest.TestReport | pytest.CollectReport, caught: Caught | None, running: Path
    ) -> None:
        if not caught or not is_skip(caught.value):
            return
        error = caught.value
        # For a SkipTest in a TestCase, pytest raises a skip of its own while that one is being handled.
        if not self.own_calls(error) and error.__context__ and is_skip(error.__context__):
            error = error.__context__
        calls = self.own_calls(error)
        if calls and self.is_solutions_skip(calls, running):
            # In the form of pytest's short tracebacks, from which diagnostics are read.
            places = [f"{self.path_of(c)}:{c.tb_lineno}: in {c.tb_frame.f_code.co_name}" for c in calls]
            message = f"E   {type(error).__name__}: {EXPLANATION} {error}".rstrip()
            self.fail(report, "\n".join([*places, message, ADVICE]))

    def fail(self, report: pytest.TestReport | pytest.CollectReport, text: str) -> None:
        report.outcome = "failed"
        report.longrepr = text.replace(f"{self.workspace}/", "")
        vars(report).pop("wasxfail", None)

    def path_of(self, call: TracebackType) -> Path:
        # A module may have been imported as "tests/../module.py".
        return Path(os.path.normpath(self.workspace / call.tb_frame.f_code.co_filename))

    def own_calls(self, error: BaseException) -> list[TracebackType]:
        """The traceback, outermost first, without Python's own code, installed packages and doctest examples."""
        calls = []
        call = error.__traceback__
        while call:
            if not call.tb_frame.f_code.co_filename.startswith(("/usr/", "/opt/", "/packages/", "<frozen", "<doctest")):
                calls.append(call)
            call = call.tb_next
        return calls

    def is_solutions_skip(self, calls: list[TracebackType], running: Path) -> bool:
        """running is the file whose test is being run or collected."""
        solution = self.solution_files() - {running}
        paths = [self.path_of(call) for call in calls]
        # What comes before the last call in the running file does not matter: a test's callback may skip.
        last = max((at for at, path in enumerate(paths) if path == running), default=0)
        if not all(self.may_skip(path, running, solution) for path in paths[last:]):
            return True
        loaded = {path for path, _ in self.loaded_modules() if not self.may_skip(path, running, solution)}
        return self.is_disguised(calls[-1], solution | loaded)

    def is_disguised(self, call: TracebackType, solution: set[Path]) -> bool:
        """True if a test that does not speak of skipping has called something like the solution's `f = pytest.skip`.

        The solution is then missing from the traceback, as it is when it raised the skip in another process.
        """
        code = call.tb_frame.f_code
        if any(SKIP_NAME.search(name) for name in (*code.co_names, *code.co_varnames)):
            return False
        return any(
            {"pytest", "unittest"} & imported_names(path) and SKIP_NAME.search(path.read_text(errors="replace"))
            for path in solution
            if path.is_file()
        )

    def is_marked_by_solution(self, item: pytest.Item) -> bool:
        """`from main import *` also brings in a pytestmark, which then applies to each test of the importer."""
        marks = getattr(getattr(item, "module", None), "pytestmark", None)
        if not marks:
            return False
        solution = self.solution_files() - {item.path}
        return any(
            vars(module).get("pytestmark") is marks and not self.may_skip(path, item.path, solution)
            for path, module in self.loaded_modules()
        )

    def may_skip(self, path: Path, running: Path, solution: set[Path]) -> bool:
        if path in solution or not path.is_relative_to(self.workspace):
            return False
        in_test_folder = not TEST_FOLDERS.isdisjoint(path.relative_to(self.workspace).parent.parts)
        return path == running or path in self.plugin_files or self.is_test_module(path) or in_test_folder

    def is_test_module(self, path: Path) -> bool:
        """To be collected is not enough: with `python_files = *.py`, the solution is collected too."""
        if path in self.test_files and path in self.files_with_tests:
            return True
        return bool(TEST_MODULE_NAME.fullmatch(path.name))

    def loaded_modules(self) -> Iterator[tuple[Path, object]]:
        for module in list(sys.modules.values()):
            name = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(name, str) and name.startswith(f"{self.workspace}/"):
                yield Path(os.path.normpath(name)), module

    def solution_files(self) -> set[Path]:
        """The entry point and what it imports, directly or not. What a file of tests imports is not followed."""
        # An entry point that is named as a test module is no solution.
        if not self.entry or (self.entry in self.test_files and TEST_MODULE_NAME.fullmatch(self.entry.name)):
            return set()
        found: set[Path] = set()
        waiting = [self.entry]
        while waiting:
            path = waiting.pop()
            if path in found or not path.is_file():
                continue
            found.add(path)
            if path in self.test_files and path in self.files_with_tests:
                continue
            folders = {self.workspace, *(self.workspace / folder for folder in sys.path), *path.parents}
            for folder in (folder for folder in folders if folder.is_relative_to(self.workspace)):
                for name in imported_names(path):
                    stem = folder / name.replace(".", "/")
                    waiting += [stem.with_suffix(".py"), stem / "__init__.py"]
        return found
