"""Runs one of a problem's tests, in a sandbox that has none of the solution's code.

Its input is JSON: the source as "tests", the number of the "test" from 0, the solution's "entry" and "modules", and
perhaps the problem's "function" and "exports". It prints a line {"names"}, which lists all the tests, and then a line
{"verdict", "reason"}. Source with no test function is one test. The verdict "omitted" leaves a test out of the score.
"""

import ast
import builtins
import functools
import importlib
import json
import linecache
import os
import symtable
import sys
import types
import typing
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, NoReturn

from runmoat_caught import watch_failures
from runmoat_checks import FUNCTIONS, Checks, classes_of_tests, name_of, own_calls, uncalled_functions
from runmoat_stand_ins import Modules, Solution

PATH = "/tmp/test_problem.py"
MOST_TESTS = 1000
# Names that programs often import for their tests, and the modules that have them.
USUAL_IMPORTS = {
    **dict.fromkeys(filter(str.istitle, typing.__all__), "typing"),
    **dict.fromkeys(("Counter", "OrderedDict", "defaultdict", "deque", "namedtuple"), "collections"),
    "isclose": "math",
    "deepcopy": "copy",
}

verdicts = os.dup(1)


def say(**line: object) -> None:
    os.write(verdicts, json.dumps(line).encode() + b"\n")


def give_verdict(verdict: str, reason: str = "") -> NoReturn:
    say(verdict=verdict, reason=reason[:2000].encode(errors="replace").decode().replace("\0", " "))
    os._exit(0)


def global_symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from global_symbols(child)


def undefined_names(source: str) -> set[str]:
    symbols = list(global_symbols(symtable.symtable(source, PATH, "exec")))
    defined = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    used = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
    return {name for name in used - defined - set(vars(builtins)) if not name.startswith("__")}


def imported_modules(tree: ast.Module) -> set[str]:
    return {
        (getattr(node, "module", None) or alias.name).partition(".")[0]
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }


def starts_a_runner(statement: ast.stmt) -> bool:
    return any(ast.unparse(call.func) in ("unittest.main", "pytest.main") for call in own_calls(statement))


def is_skip(error: BaseException) -> bool:
    """No exception of the solution's can be one of these, since the names of its own classes have a prefix."""
    return type(error).__name__ in ("SkipTest", "Skipped", "XFailed")


class Judge:
    def __init__(self, request: dict[str, Any]) -> None:
        self.source = request["tests"].removeprefix("\ufeff")
        self.number: int = request["test"]
        self.function: str | None = request.get("function")
        self.tree = ast.parse(self.source, PATH)
        self.tree.body = [statement for statement in self.tree.body if not starts_a_runner(statement)]
        self.module = types.ModuleType("test_problem")
        owner, _, method = (self.function or "").partition(".")
        self.solution = Solution(give_verdict, owner if method else "Solution")
        modules = Modules(self.solution, request["entry"], request["modules"], request.get("exports"))
        undefined = undefined_names(self.source)
        # Tests are often split from a program that imported these. The solution must not get to say what they are.
        dotted = {name_of(node.value) for node in ast.walk(self.tree) if isinstance(node, ast.Attribute)}
        self.libraries = undefined & dotted & (sys.stdlib_module_names | {"pytest", "np"})
        self.usual = undefined & USUAL_IMPORTS.keys()
        self.exports = sorted({*request.get("exports", undefined - self.libraries - self.usual), owner} - {""})
        self.checks = Checks(any_failure=True, foreign=self.exports)
        self.failures = watch_failures(self.tree, self.checks)
        self.checks.instrument(self.tree)
        self.imports = imported_modules(self.tree) | self.libraries
        if not self.checks.written:
            give_verdict("checker_error", "The tests have no real assertion.")
        if not self.exports and not any(name in modules.known or modules.holds(name) for name in self.imports):
            give_verdict("checker_error", "The tests use nothing of the solution's. Name its function in the problem.")
        sys.meta_path.append(modules)

    def top_level_tests(self) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        """One that takes arguments, and that the tests call themselves, is only a helper."""
        uncalled = uncalled_functions(self.tree)
        functions = (node for node in self.tree.body if isinstance(node, FUNCTIONS) and node.name.startswith("test"))
        return [node for node in functions if not node.args.args or node.name in uncalled]

    def needs_pytest(self) -> bool:
        functions, classes = self.top_level_tests(), classes_of_tests(self.tree)
        return bool(functions or classes) and (
            "pytest" in self.imports
            or any(node.args.args for node in functions)
            or any(not node.bases for node in classes)
            or any(name.startswith("setup_") for name in uncalled_functions(self.tree))
        )

    def load(self, as_main: bool) -> None:
        """The stand-ins are among the module's built-in names, so its own come first, and no runner collects them."""
        others = {name: importlib.import_module("numpy" if name == "np" else name) for name in self.libraries}
        others |= {name: getattr(importlib.import_module(USUAL_IMPORTS[name]), name) for name in self.usual}
        given = self.solution.scope(others | vars(builtins), self.exports)
        vars(self.module).update(__builtins__=given, __file__=PATH, __name__="__main__" if as_main else "test_problem")
        sys.modules[self.module.__name__] = self.module
        exec(compile(self.tree, PATH, "exec"), vars(self.module))
        if self.function and "check" in uncalled_functions(self.tree):  # as in HumanEval
            self.module.check(self.solution.function(self.function))

    def plain_tests(self) -> Iterator[tuple[str, Callable[[], object]]]:
        for name in dict.fromkeys(node.name for node in self.top_level_tests()):
            yield name, getattr(self.module, name)
        if classes_of_tests(self.tree):
            unittest = importlib.import_module("unittest")
            for suite in unittest.defaultTestLoader.loadTestsFromModule(self.module):
                for test in suite:
                    yield test.id().partition(".")[2], functools.partial(self.run_test_case, unittest.TestSuite([test]))

    def run_test_case(self, suite: Any) -> None:
        (test,) = suite
        if getattr(getattr(test, test.id().rpartition(".")[2]), "__unittest_expecting_failure__", False):
            give_verdict("omitted")
        suite.debug()

    def begin_test(self, names: list[str]) -> None:
        if len(names) > MOST_TESTS:
            give_verdict("checker_error", f"A problem may have {MOST_TESTS} tests at most.")
        say(names=[name[:200] for name in names])
        if self.number >= len(names):
            give_verdict("wrong_answer" if self.number else "checker_error", "The tests no longer have this one.")
        self.name = names[self.number].partition("[")[0].rpartition(".")[2]
        self.checks.count = self.solution.uses = 0

    def end_test(self, error: BaseException | None) -> NoReturn:
        if error and is_skip(error):
            give_verdict("skipped" if self.solution.uses else "omitted", f"The tests skipped it: {error}")
        if error or self.failures:
            self.fail(error or self.failures[0])
        has_assertions = any(
            node.lineno <= line <= (node.end_lineno or 0)
            for node in ast.walk(self.tree)
            if isinstance(node, FUNCTIONS) and node.name == self.name
            for line in self.checks.written
        )
        if not self.checks.count and has_assertions:
            give_verdict("wrong_answer", "None of its assertions ran.")
        give_verdict("accepted" if self.checks.count or self.solution.uses else "omitted")

    def fail(self, error: BaseException) -> NoReturn:
        call, line = error.__traceback__, 0
        while call:
            line = call.tb_lineno if call.tb_frame.f_code.co_filename == PATH else line
            call = call.tb_next
        place = f"Line {line} of the tests, {linecache.getline(PATH, line).strip()[:200]}: " if line else ""
        what = f"{type(error).__name__}: {str(error)[:400]}".removesuffix(": ")
        if error is self.solution.last_error:
            self.solution.show_last_error()
            give_verdict("failed", f"{place}the solution raised {what}.")
        if isinstance(error, ModuleNotFoundError) or (is_skip(error) and not self.solution.uses):
            give_verdict("checker_error", f"{place}{what}.")
        give_verdict("wrong_answer", f"{place}{what}. {self.solution.describe_last_call()}".rstrip())

    def run_whole(self) -> NoReturn:
        try:
            self.load(as_main=True)
        except SystemExit as ending:
            if ending.code:
                raise
        if self.failures:
            self.fail(self.failures[0])
        if self.checks.count:
            give_verdict("accepted")
        if self.solution.uses:
            give_verdict("wrong_answer", "None of the tests' assertions ran.")
        give_verdict("checker_error", "None of the tests' assertions ran, and they never called the solution.")

    def run(self) -> NoReturn:
        # Before the solution starts, whose time this would otherwise use.
        with_pytest = importlib.import_module("runmoat_one_pytest") if self.needs_pytest() else None
        if not self.top_level_tests() and not classes_of_tests(self.tree):
            self.run_whole()
        self.load(as_main=False)
        if with_pytest:
            self.end_test(with_pytest.run(self.module, self.number, self.begin_test))
        tests = list(self.plain_tests())
        self.begin_test([name for name, _ in tests])
        try:
            if isinstance(result := tests[self.number][1](), Coroutine):
                importlib.import_module("asyncio").run(result)
        except BaseException as error:
            self.end_test(error)
        self.end_test(None)


def main() -> None:
    os.dup2(2, 1)
    sys.set_int_max_str_digits(0)
    sys.path.append(os.getcwd())
    request = json.load(sys.stdin)
    with open(PATH, "w", newline="") as copy:
        copy.write(request["tests"])
    try:
        judge = Judge(request)
    except SyntaxError as error:
        give_verdict("checker_error", f"The tests are not Python: line {error.lineno}: {error.msg}.")
    try:
        judge.run()
    except BaseException as error:
        judge.fail(error)


if __name__ == "__main__":
    main()
