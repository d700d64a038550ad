"""Stand-ins for a solution's names, in the tests' sandbox. Every byte from the solution is hostile.

A request and its reply are each a line of JSON on descriptor 3:

    {"describe": [NAME...], "module"}                  {"names": {NAME: ["function"], ["value", V], ["opaque", TYPE]
                                                        or ["exception", [CLASS...]]}}
    {"call": NAME, "module", "instance", "args", "capture"}
                                                       {"returned": V, "raised": [[CLASS...], TEXT], "awaited",
                                                        "printed"}, {"opaque": TYPE} or {"missing": true}
    {"explain": true}                                  {}, once it has printed the traceback of what it last raised

When a call cannot go on, the verdict is given at once, so that no `except` in the tests can hide it.
"""

import builtins
import contextlib
import importlib.machinery
import itertools
import json
import reprlib
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from runmoat_values import CannotCross, Table

CHANNEL = 3
MESSAGE_BYTES = 32 << 20
# Raised by a stand-in, these would quietly end a loop of the tests'.
LOOP_ENDERS = (StopIteration, StopAsyncIteration)
SHORT = reprlib.Repr(maxlevel=3, maxtuple=12, maxlist=12, maxdict=8, maxset=12, maxstring=80, maxlong=80, maxother=80)


def exception_from(classes: list[str], text: str, own: dict[str, type[Exception]]) -> Exception:
    """Of the first of these classes that is built in or among `own`, and can be made from a message alone."""
    for name in classes:
        found = own.get(name) or vars(builtins).get(name)
        if isinstance(found, type) and issubclass(found, Exception) and not issubclass(found, LOOP_ENDERS):
            with contextlib.suppress(TypeError):
                return found(str(text))
    return Exception(str(text))


class Solution:
    def __init__(self, give_verdict: Callable[[str, str], NoReturn], class_name: str) -> None:
        """The class called class_name is the one whose methods can be called."""
        self.give_verdict = give_verdict
        self.class_name = class_name
        self.replies = open(CHANNEL, "rb")  # noqa: SIM115
        self.requests = open(CHANNEL, "wb", closefd=False)  # noqa: SIM115
        self.turn = threading.Lock()
        self.instance_numbers = itertools.count(1)
        self.uses = 0
        self.names_asked = 0
        self.opaque: dict[str, str] = {}
        self.exceptions: dict[str, type[Exception]] = {}
        self.last_call: tuple[str, tuple[Any, ...], Any] | None = None
        self.last_error: Exception | None = None

    @contextlib.contextmanager
    def asking(self, request: dict[str, Any]) -> Iterator[Any]:
        """Yields the reply, which is to be read within the block."""
        try:
            with self.turn:
                self.requests.write(json.dumps(request).encode() + b"\n")
                self.requests.flush()
                line = self.replies.readline(MESSAGE_BYTES)
            if len(line) == MESSAGE_BYTES:
                self.give_verdict("wrong_answer", f"A value of more than {MESSAGE_BYTES >> 20} MiB cannot cross.")
            if not line.endswith(b"\n"):
                self.give_verdict("failed", "The program ended before it had answered.")
            yield json.loads(line)
        except Exception:
            self.give_verdict("wrong_answer", "The program's answer was not a plain value, and cannot cross.")

    def names(self, wanted: list[str], module: str | None = None) -> dict[str, Any]:
        """A stand-in for each of these that is a function, and a copy of each that is a plain value."""
        found: dict[str, Any] = {}
        self.names_asked += len(wanted)
        with self.asking({"describe": wanted, "module": module}) as reply:
            for name in wanted:
                match reply["names"].get(name):
                    case ["function"]:
                        found[name] = self.class_of(module) if name == self.class_name else self.function(name, module)
                    case ["value", value]:
                        found[name] = Table().load(value)
                        self.uses += 1
                    case ["opaque", str(kind)]:
                        self.opaque[name] = kind[:80]
                    case ["exception", classes]:
                        base = type(exception_from(classes, "", self.exceptions))
                        found[name] = self.exceptions.setdefault(name, type(f"solution.{name}", (base,), {}))
        return found

    def scope(self, others: dict[str, Any], wanted: list[str]) -> dict[str, Any]:
        """These names of the solution's, over the others. To use one that it lacks is a wrong answer."""
        solution = self

        class Scope(dict[str, Any]):
            def __missing__(self, name: str) -> NoReturn:
                if name in solution.opaque:
                    solution.give_verdict("wrong_answer", f"{name} is a {solution.opaque[name]}, which cannot cross.")
                if name in wanted:
                    solution.give_verdict("wrong_answer", f"The program does not define {name}.")
                raise KeyError(name)

        return Scope({name: value for name, value in others.items() if name not in wanted} | self.names(wanted))

    def function(self, name: str, module: str | None = None, instance: int = 0) -> Callable[..., Any]:
        def stand_in(*args: Any, **named: Any) -> Any:
            return self.call({"call": name, "module": module, "instance": instance}, args, named)

        stand_in.__name__ = stand_in.__qualname__ = name
        return stand_in

    def class_of(self, module: str | None) -> type:
        solution = self

        class Instance:
            def __init__(self) -> None:
                self.__number = next(solution.instance_numbers)

            def __getattr__(self, method: str) -> Callable[..., Any]:
                if method.startswith("_"):
                    raise AttributeError(method)
                return solution.function(f"{solution.class_name}.{method}", module, self.__number)

        return Instance

    def call(self, request: dict[str, Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        name, table = request["call"], Table()
        self.uses += 1
        try:
            request["args"] = table.dump((args, tuple(named.items())))
        except CannotCross as error:
            # Once the solution has had a say, the argument may be its doing.
            verdict = "wrong_answer" if self.last_call or self.names_asked > 1 else "checker_error"
            self.give_verdict(verdict, f"The tests passed {name} a {error}, which cannot cross to the solution.")
        with self.asking(request | {"capture": sys.stdout is not sys.__stdout__}) as reply:
            if "missing" in reply:
                self.give_verdict("wrong_answer", f"The program does not define {name}.")
            if "opaque" in reply:
                kind = reply["opaque"][:80]
                self.give_verdict(
                    "wrong_answer", f"{name} returned a {kind}, which cannot cross: only plain values do."
                )
            result = table.load(reply["returned"])
            error_raised = (
                exception_from(reply["raised"][0], reply["raised"][1], self.exceptions) if "raised" in reply else None
            )
            sys.stdout.write(reply["printed"])
        self.last_call = name, args, error_raised or result

        def outcome() -> Any:
            if error_raised:
                self.last_error = error_raised
                raise error_raised
            return result

        async def awaited() -> Any:
            return outcome()

        return awaited() if reply.get("awaited") else outcome()

    def describe_last_call(self) -> str:
        if not self.last_call:
            return ""
        name, args, result = self.last_call
        verb = "raised" if isinstance(result, Exception) else "returned"
        return f"The last call, {name}({', '.join(map(SHORT.repr, args))}), {verb} {SHORT.repr(result)}."

    def show_last_error(self) -> None:
        with self.asking({"explain": True}):
            pass


class Modules:
    """Imports stand-ins for the solution's modules. It is asked last, so none can take the place of a real module."""

    def __init__(self, solution: Solution, entry: str, paths: list[str], exports: list[str] | None) -> None:
        def name_of(path: str) -> str:
            return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

        self.solution = solution
        self.exports = exports
        # The solution knows its entry point as None.
        self.known: dict[str, str | None] = {"main": None, "solution": None}
        self.known |= {name_of(path): name_of(path) for path in paths} | {name_of(entry): None}

    def holds(self, name: str) -> bool:
        return any(known.startswith(f"{name}.") for known in self.known)

    def find_spec(self, name: str, *ignored: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self.known and not self.holds(name):
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=self.holds(name))  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        def find(name: str) -> Any:
            is_allowed = not name.startswith("__") and (self.exports is None or name in self.exports)
            if is_allowed and module.__name__ in self.known and f"{module.__name__}.{name}" not in self.known:
                vars(module).update(self.solution.names([name], self.known[module.__name__]))
            if name not in vars(module):
                raise AttributeError(f"The solution's module {module.__name__} has no {name} that can cross.")
            return vars(module)[name]

        vars(module).update(__all__=[], __getattr__=find)
