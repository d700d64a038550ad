"""Counts the assertions that really run, by putting a call before each one in a module's syntax tree."""

import ast
import builtins
from collections.abc import Collection, Iterator

HOOK = "__runmoat_check__"
BLOCKS = ("body", "orelse", "finalbody")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def name_of(node: ast.AST | None) -> str:
    """The last part of the name that a call, an attribute or a variable has."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_vacuous(claim: ast.expr) -> bool:
    """Whether it comes out the same whatever the program does."""
    if isinstance(claim, ast.BoolOp) and isinstance(claim.op, ast.Or):
        return any(isinstance(part, ast.Constant) and part.value for part in claim.values) or all(
            map(is_vacuous, claim.values)
        )
    if isinstance(claim, ast.Compare) and isinstance(claim.left, ast.Name):
        return all(ast.dump(other) == ast.dump(claim.left) for other in claim.comparators)
    return not any(isinstance(node, ast.Name) for node in ast.walk(claim))


def own_calls(statement: ast.stmt) -> Iterator[ast.Call]:
    """Not those of the statements within it."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.expr | ast.withitem):
            yield from (node for node in ast.walk(child) if isinstance(node, ast.Call))


class Checks:
    """With any_failure, `if …: raise` is an assertion whatever it raises. In a program it is more often a guard.

    A call of one of the names in `foreign` is no assertion, whatever it is called.
    """

    def __init__(self, any_failure: bool, foreign: Collection[str] = ()) -> None:
        self.any_failure = any_failure
        self.foreign = foreign
        self.written: set[int] = set()
        self.reached: dict[int, None] = {}
        self.count = 0
        setattr(builtins, HOOK, self.note)

    def note(self, line: int) -> None:
        self.reached[line] = None
        self.count += 1

    def fails(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Raise):
            return self.any_failure or name_of(statement.exc) == "AssertionError"
        if isinstance(statement, ast.Assert):
            return isinstance(statement.test, ast.Constant) and not statement.test.value
        return any(
            name_of(call) == "fail" or (self.any_failure and name_of(call) == "exit" and bool(call.args))
            for call in own_calls(statement)
        )

    def is_assertion(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Assert):
            return not isinstance(statement.test, ast.Tuple) and not is_vacuous(statement.test)
        if isinstance(statement, ast.If):
            return not is_vacuous(statement.test) and any(map(self.fails, statement.body + statement.orelse))
        if isinstance(statement, ast.Try):
            handled = [each for handler in statement.handlers for each in handler.body]
            return any(map(self.fails, statement.body + statement.orelse + handled))
        return any(
            (name_of(call).startswith("assert") or name_of(call) in ("raises", "warns"))
            and not (isinstance(call.func, ast.Name) and call.func.id in self.foreign)
            and not (call.args and all(map(is_vacuous, call.args)))
            for call in own_calls(statement)
        )

    def with_hook(self, statement: ast.stmt) -> list[ast.stmt]:
        if not self.is_assertion(statement):
            return [statement]
        self.written.add(statement.lineno)
        call = ast.Expr(ast.Call(ast.Name(HOOK, ast.Load()), [ast.Constant(statement.lineno)], []))
        return [ast.fix_missing_locations(ast.copy_location(call, statement)), statement]

    def instrument(self, tree: ast.Module) -> ast.Module:
        for node in list(ast.walk(tree)):
            for name in BLOCKS:
                if isinstance(block := getattr(node, name, None), list):
                    setattr(node, name, [each for statement in block for each in self.with_hook(statement)])
        return tree


def uncalled_functions(tree: ast.Module) -> set[str]:
    """Of those at the top level."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return {node.name for node in tree.body if isinstance(node, FUNCTIONS)} - used


def classes_of_tests(tree: ast.Module) -> list[ast.ClassDef]:
    return [
        node
        for node in tree.body
        if isinstance(node, ast.ClassDef)
        and (node.name.startswith("Test") or any(name_of(base).endswith("TestCase") for base in node.bases))
    ]
