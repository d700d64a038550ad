"""Has pytest run one test of a module that is already loaded, for tests that use its fixtures, marks or parameters."""

import asyncio
import inspect
import os
from collections.abc import Callable, Generator
from pathlib import Path
from types import ModuleType

import pytest


class OneTest:
    def __init__(self, module: ModuleType, number: int, begin: Callable[[list[str]], None]) -> None:
        self.module = module
        self.number = number
        self.begin = begin
        self.error: BaseException | None = RuntimeError("pytest did not run the test")

    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> pytest.Module:
        collector = pytest.Module.from_parent(parent, path=module_path)
        collector.obj = self.module
        return collector

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self.begin([item.nodeid.partition("::")[2].replace("::", ".") for item in items])
        items[:] = [items[self.number]]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if item.get_closest_marker("xfail"):
            pytest.skip("it is expected to fail")

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        names = inspect.signature(pyfuncitem.obj).parameters
        asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
        return True

    @pytest.hookimpl(trylast=True, wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, object, object]:
        report = yield  # by which time the plugin for unittest has filled in a TestCase's exception
        if call.when == "call" or (call.excinfo and (call.when == "setup" or not self.error)):
            self.error = call.excinfo.value if call.excinfo else None
        return report


def run(module: ModuleType, number: int, begin: Callable[[list[str]], None]) -> BaseException | None:
    """Calls begin with the names of all the tests. Returns what the test raised."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    plugin = OneTest(module, number, begin)
    pytest.main(["-qs", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", str(module.__file__)], [plugin])
    return plugin.error
