"""Notes the assertions that fail without ending the tests, as when the tests catch the failure and print "FAIL"."""

import ast
import builtins
import sys

from runmoat_checks import Checks, name_of

HOOK = "__runmoat_caught__"
CATCH_ALLS = ("", "AssertionError", "Exception", "BaseException")


class Watcher(ast.NodeTransformer):
    def __init__(self, checks: Checks) -> None:
        self.checks = checks

    def asserts(self, node: ast.AST) -> bool:
        return any(isinstance(each, ast.stmt) and self.checks.is_assertion(each) for each in ast.walk(node))

    def note_at(self, place: ast.stmt | ast.ExceptHandler) -> ast.stmt:
        return ast.copy_location(ast.Expr(ast.Call(ast.Name(HOOK, ast.Load()), [], [])), place)

    def visit_With(self, node: ast.With) -> ast.AST:
        """What fails within `with pytest.raises(…)` is meant to."""
        return node if self.checks.is_assertion(node) else self.generic_visit(node)

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """A handler with an assertion of its own allows a second right answer."""
        if any(map(self.asserts, node.handlers)):
            return node
        is_guarded = any(map(self.asserts, node.body)) and not self.checks.is_assertion(node)
        self.generic_visit(node)
        for handler in node.handlers:
            if is_guarded and not isinstance(handler.type, ast.Tuple) and name_of(handler.type) in CATCH_ALLS:
                handler.body.insert(0, self.note_at(handler))
        return node

    def visit_Assert(self, node: ast.stmt) -> ast.AST:
        if not self.checks.is_assertion(node):
            return node
        handler = ast.ExceptHandler(ast.Name("AssertionError", ast.Load()), None, [self.note_at(node), ast.Raise()])
        return ast.copy_location(ast.Try([node], [handler], [], []), node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return self.visit_Assert(node)


def watch_failures(tree: ast.Module, checks: Checks) -> list[BaseException]:
    """Changes the tree. Returns a list to which each failure is added as the tree runs."""
    failures: list[BaseException] = []
    setattr(builtins, HOOK, lambda: failures.append(sys.exception() or AssertionError()))
    ast.fix_missing_locations(Watcher(checks).visit(tree))
    return failures
