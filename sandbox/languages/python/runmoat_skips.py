"""A pytest plugin that turns a skip or an xfail into a failure when the solution, and not the tests, raised it.

Otherwise a solution could pass by skipping each test that it cannot answer. The exception's traceback shows who raised
it. docs/workspaces.md says which files are the solution's.
"""

import ast
import contextlib
import dis
import functools
import re
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from types import TracebackType

import pytest

HELPER_NAME = re.compile(r"(?<![a-z])(test|helper|fixture|support)", re.IGNORECASE)
SKIP_NAME = re.compile(r"skip|xfail", re.IGNORECASE)
EXPLANATION = "The solution skipped this test, which only the tests may do."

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


def discards_result(call: TracebackType) -> bool:
    """True if the call is a statement of its own, as `require_gpu()` is and `assert add(1, 2) == 3` is not."""
    later = (step.opname for step in dis.get_instructions(call.tb_frame.f_code) if step.offset > call.tb_lasti)
    return next(later, None) == "POP_TOP"


class SkipGuard:
    def __init__(self, workspace: Path, entry: Path | None, test_files: set[Path]) -> None:
        """test_files is filled in as pytest collects."""
        self.workspace = workspace
        self.entry = entry
        self.test_files = test_files
        self.plugin_files: set[Path] = set()

    def pytest_plugin_registered(self, plugin: object) -> None:
        """Each conftest.py is a plugin."""
        if name := getattr(plugin, "__file__", None):
            self.plugin_files.add(Path(name))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.skipped and (call := getattr(report, "call", None)):
            self.fail_if_raised_by_solution(report, call.excinfo)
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
            self.fail_if_raised_by_solution(report, raised or call.excinfo)
        return report

    def fail_if_raised_by_solution(
        self, report: pytest.TestReport | pytest.CollectReport, caught: Caught | None
    ) -> None:
        if not caught or not is_skip(caught.value):
            return
        error = caught.value
        # For a SkipTest in a TestCase, pytest raises a skip of its own while that one is being handled.
        if not self.own_calls(error) and error.__context__ and is_skip(error.__context__):
            error = error.__context__
        calls = self.own_calls(error)
        if calls and self.is_solutions_skip(calls):
            # In the form of pytest's short tracebacks, from which diagnostics are read.
            places = [f"{self.path_of(c)}:{c.tb_lineno}: in {c.tb_frame.f_code.co_name}" for c in calls]
            self.fail(report, "\n".join([*places, f"E   {type(error).__name__}: {EXPLANATION} {error}".rstrip()]))

    def fail(self, report: pytest.TestReport | pytest.CollectReport, text: str) -> None:
        report.outcome = "failed"
        report.longrepr = text.replace(f"{self.workspace}/", "")
        vars(report).pop("wasxfail", None)

    def path_of(self, call: TracebackType) -> Path:
        return self.workspace / call.tb_frame.f_code.co_filename

    def own_calls(self, error: BaseException) -> list[TracebackType]:
        """The traceback, outermost first, without Python's own code, installed packages and doctest examples."""
        calls = []
        call = error.__traceback__
        while call:
            if not call.tb_frame.f_code.co_filename.startswith(("/usr/", "/opt/", "/packages/", "<frozen", "<doctest")):
                calls.append(call)
            call = call.tb_next
        return calls

    def is_solutions_skip(self, calls: list[TracebackType]) -> bool:
        solution = self.solution_files()
        paths = [self.path_of(call) for call in calls]
        # With `python_files = *.py` the entry point is collected too, but to a test that calls it, it is the solution.
        if paths[0] != paths[-1] == self.entry and not self.is_helper(paths[-1]):
            return True
        # What comes before the last call in a test file does not matter: a test's callback may skip. With no such
        # call, pytest itself called the outermost, which makes that a fixture or the method of a base class.
        last = max((at for at, path in enumerate(paths) if self.is_test_file(path)), default=0)
        if solution.intersection(paths[last:]):
            return True
        if last == len(calls) - 1:
            return self.is_disguised(calls[last], solution)
        if all(self.is_helper(path) for path in paths[last + 1 :]):
            return False
        # This module is neither known to be the solution's nor named as a helper, so its use decides.
        return not (solution and discards_result(calls[last]))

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
        )

    def is_marked_by_solution(self, item: pytest.Item) -> bool:
        """`from main import *` also brings in a pytestmark, which then applies to each test of the importer."""
        marks = getattr(getattr(item, "module", None), "pytestmark", None)
        if not marks:
            return False
        solution = self.solution_files()
        return any(vars(m).get("pytestmark") is marks for path, m in self.loaded_modules() if path in solution)

    def is_test_file(self, path: Path) -> bool:
        return path in self.test_files or path in self.plugin_files

    def is_helper(self, path: Path) -> bool:
        return path.is_relative_to(self.workspace) and bool(HELPER_NAME.search(str(path.relative_to(self.workspace))))

    def loaded_modules(self) -> Iterator[tuple[Path, object]]:
        for module in list(sys.modules.values()):
            name = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(name, str) and name.startswith(f"{self.workspace}/"):
                yield Path(name), module

    def solution_files(self) -> set[Path]:
        """The entry point and what it imports, directly or not. Empty if there is none, or it holds the tests."""
        found: set[Path] = set()
        waiting = [self.entry] if self.entry else []
        while waiting:
            path = waiting.pop()
            if path in found or self.is_test_file(path) or not path.is_file():
                continue
            found.add(path)
            folders = {self.workspace, *(self.workspace / folder for folder in sys.path), *path.parents}
            for folder in (folder for folder in folders if folder.is_relative_to(self.workspace)):
                for name in imported_names(path):
                    stem = folder / name.replace(".", "/")
                    waiting += [stem.with_suffix(".py"), stem / "__init__.py"]
        return found
