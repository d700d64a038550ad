"""The option --self-check of mode "test": runs the entry point as a program, with each assertion as a test."""

import ast
import sys
import traceback
import types
from collections.abc import Collection
from pathlib import Path

from runmoat_checks import Checks, classes_of_tests, name_of, uncalled_functions

Row = tuple[str, str, str, str]


def write_report(passed: int, failed: int, rows: list[Row]) -> None:
    """A row is a test's verdict, milliseconds, name and reason."""
    lines = ("\t".join(" ".join(column.split())[:500] for column in row) for row in rows)
    Path("/build/report").write_text("\n".join([f"passed={passed} failed={failed}", *lines]), errors="replace")


def report_assertions(checks: Checks, has_failed: bool, failed_lines: Collection[int]) -> None:
    rows = [("wrong_answer" if line in failed_lines else "accepted", "", f"line {line}", "") for line in checks.reached]
    write_report(sum(row[0] == "accepted" for row in rows), int(has_failed), rows)


def needs_runner(entry: Path) -> bool:
    """Whether it has tests that it does not run itself."""
    try:
        tree = ast.parse(entry.read_bytes())
    except SyntaxError:
        return False
    calls_main = any(isinstance(node, ast.Call) and name_of(node) == "main" for node in ast.walk(tree))
    return any(name.startswith("test") for name in uncalled_functions(tree)) or (
        bool(classes_of_tests(tree)) and not calls_main
    )


def run(entry: Path) -> int:
    checks = Checks(any_failure=False)
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = str(entry)
    sys.argv[:], sys.path[0] = [entry.name], str(entry.parent)
    try:
        tree = ast.parse(entry.read_bytes(), entry)
        exec(compile(checks.instrument(tree), entry, "exec"), vars(module))
    except SystemExit as ending:
        # An exit may end a program, but not cut it short of assertions that it has further down.
        if ending.code or max(checks.written, default=0) <= max(checks.reached, default=0):
            report_assertions(checks, bool(ending.code), ())
        raise
    except Exception as error:
        calls = error.__traceback__ and error.__traceback__.tb_next
        lines = {line for frame, line in traceback.walk_tb(calls) if frame.f_code.co_filename == str(entry)}
        traceback.print_exception(error.with_traceback(calls))
        report_assertions(checks, True, lines)
        return 1
    report_assertions(checks, False, ())
    return 0
