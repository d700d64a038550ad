"""Loads a solution, and answers calls of its functions on descriptor 3. Usage: serve_calls.py ENTRY [ARGUMENT...]

This shares a process with the solution, so nothing that it says is trusted, and it is told no expected value. It writes
one byte once the solution has loaded, and then a line for each line that it reads. A case's one call comes from the
worker, and all other requests from runmoat_stand_ins.py, which describes them.
"""

import collections
import contextlib
import importlib
import io
import json
import os
import sys
import types
from collections.abc import Callable, Coroutine
from typing import Any

from runmoat_values import CannotCross, Table, is_numpy

CHANNEL = 3


def of_any_length(convert: Callable[..., Any], value: Any, **options: Any) -> Any:
    """Lifts Python's limit on the digits of an integer for this call alone."""
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return convert(value, **options)
    finally:
        sys.set_int_max_str_digits(limit)


def show(error: BaseException) -> None:
    """Prints its traceback, without this file's own frames."""
    call = error.__traceback__
    while call and call.tb_frame.f_code.co_filename == __file__:
        call = call.tb_next
    sys.__excepthook__(type(error), error.with_traceback(call), call)


def flush() -> None:
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(Exception):
            stream.flush()


def load(entry: str) -> types.ModuleType:
    path = os.path.abspath(entry)
    module = types.ModuleType(os.path.relpath(path).removesuffix(".py").replace("/", "."))
    module.__file__, module.__package__ = path, module.__name__.rpartition(".")[0]
    sys.path[:1] = dict.fromkeys([os.path.dirname(path), os.getcwd()])
    sys.modules.setdefault(module.__name__, module)
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(module))
    return module


def as_json(value: Any) -> Any:
    """Keys are put in jsonb's order, so that the worker can compare the two texts as it reads them."""
    if isinstance(value, float) and value - value != 0:
        raise CannotCross(f"float {value}")
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | tuple | collections.deque):
        return [as_json(item) for item in value]
    if is_numpy(value):
        return as_json(value.tolist())
    if not isinstance(value, dict):
        raise CannotCross(type(value).__name__)
    members = {str(key): as_json(item) for key, item in value.items() if isinstance(key, str) or type(key) is int}
    if len(members) < len(value):
        raise CannotCross("dict, whose keys are not all different strings or integers")
    return dict(sorted(members.items(), key=lambda pair: (len(pair[0].encode()), pair[0].encode())))


def class_names(kind: type) -> list[str]:
    return [each.__name__ for each in kind.__mro__]


def description_of(value: object) -> list[Any]:
    if isinstance(value, type) and issubclass(value, Exception):
        return ["exception", class_names(value)]
    try:
        return ["function"] if callable(value) else ["value", Table().dump(value)]
    except CannotCross as error:
        return ["opaque", str(error)]


class Solution:
    def __init__(self, entry: str) -> None:
        self.module = load(entry)
        self.instances: dict[int, object] = {}
        self.last_error: Exception | None = None

    def names_of(self, request: dict[str, Any]) -> dict[str, Any]:
        return vars(importlib.import_module(request["module"]) if request.get("module") else self.module)

    def find(self, request: dict[str, Any], name: str) -> Any:
        """Null if there is no such function. A method is called on an instance that is made with no arguments."""
        owner, _, method = name.partition(".")
        found = self.names_of(request).get(owner)
        if method and isinstance(found, type):
            if request.get("instance", 0) not in self.instances:
                self.instances[request.get("instance", 0)] = found()
            found = self.instances[request.get("instance", 0)]
        return getattr(found, method, None) if method else found

    def finish(self, result: Any) -> Any:
        return importlib.import_module("asyncio").run(result) if isinstance(result, Coroutine) else result

    def answer_case(self, request: dict[str, Any]) -> str:
        function = self.find(request, request["function"])
        if not callable(function):
            return f"!The program does not define the function {request['function']}."
        result = self.finish(function(*request["args"]))
        try:
            return "=" + str(of_any_length(json.dumps, of_any_length(as_json, result), ensure_ascii=False))
        except (CannotCross, RecursionError, UnicodeError) as error:
            what = error if isinstance(error, CannotCross) else "value that is circular, too deep or not Unicode"
            return f"!It returned a {what}, which cannot cross as JSON, and so cannot equal what was expected."

    def describe(self, request: dict[str, Any]) -> dict[str, Any]:
        names = self.names_of(request)
        return {"names": {name: description_of(names[name]) for name in request["describe"] if name in names}}

    def call(self, request: dict[str, Any]) -> dict[str, Any]:
        table = Table()
        args, named = table.load(request["args"])
        reply: dict[str, Any] = {}
        result = None
        printed = io.StringIO()
        try:
            function = self.find(request, request["call"])
            if function is None:
                return {"missing": True}
            with contextlib.redirect_stdout(printed) if request["capture"] else contextlib.nullcontext():
                result = function(*args, **dict(named))
                reply["awaited"] = isinstance(result, Coroutine)
                result = self.finish(result)
        except Exception as error:
            self.last_error, result = error, None
            has_own_text = len(error.args) == 1 and isinstance(error.args[0], str)
            reply["raised"] = [class_names(type(error)), error.args[0] if has_own_text else str(error)]
        try:
            return reply | {"returned": table.dump(result), "printed": printed.getvalue()}
        except (CannotCross, RecursionError) as error:
            return {"opaque": str(error) if isinstance(error, CannotCross) else "tuple that is nested too deep"}

    def answer(self, request: dict[str, Any]) -> str:
        if "function" in request:
            return self.answer_case(request)
        if "explain" in request and self.last_error:
            show(self.last_error)
        reply = self.describe(request) if "describe" in request else self.call(request) if "call" in request else {}
        return str(of_any_length(json.dumps, reply))


def main() -> None:
    channel = os.dup(CHANNEL)  # which the solution's children do not inherit
    os.close(CHANNEL)
    del sys.argv[0]
    with open(channel, "rb") as requests, open(channel, "wb", closefd=False) as replies:
        solution = Solution(sys.argv[0])
        flush()
        os.write(channel, b"\n")
        for line in requests:
            request = of_any_length(json.loads, line)
            reply = solution.answer(request)
            flush()
            replies.write(reply.encode(errors="replace") + b"\n")
            replies.flush()
            if "function" in request:
                break


if __name__ == "__main__":
    status = 0
    try:
        main()
    except Exception as uncaught:
        show(uncaught)
        status = 1
    flush()
    os._exit(status)  # without waiting for threads that the solution has left
