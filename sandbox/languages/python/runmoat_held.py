"""Modules that a template has imported, and that a program is given only when it imports them itself.

While the template imports, this records what each module imports. They are then taken out of sys.modules. When the
program asks for one, it gets that and all that it needs, unless a real import could give anything else.
"""

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType
    from typing import Any

importlib: "Any" = sys.modules["_frozen_importlib"]
modules = sys.modules
listdir = os.listdir  # a program may replace os's own

imports_of: "dict[str, dict[str, None]]" = {}  # in order; with those that were tried and not found
hidden: "dict[str, ModuleType]" = {}
# For each hidden module: all that importing it looks for, with None for what is not found; and their top-level names.
needs: "dict[str, tuple[dict[str, ModuleType | None], frozenset[str]]]" = {}
detached: "dict[str, tuple[ModuleType, str]]" = {}  # submodules that their package does not import
changed: "set[int]" = set()  # the ids of the namespaces in which the program has replaced something
usual_path: "list[str]" = []
usual_finders: "list[Any]" = []
variables: "dict[bytes, bytes | None]" = {}  # what the imports have read of the environment
environment: "dict[bytes, bytes]" = os.environb._data  # type: ignore[attr-defined]


class NotedEnvironment(dict[bytes, bytes]):
    def __getitem__(self, name: bytes) -> bytes:
        variables.setdefault(name, environment.get(name))
        return super().__getitem__(name)


def record(names: "Iterable[str]") -> None:
    """Imports these modules."""
    real_import, real_load = builtins.__import__, importlib._find_and_load
    importing = [""]

    def note(name: str) -> None:
        imports_of.setdefault(importing[-1], {})[name] = None

    def load(name: str, *more: "Any") -> "Any":
        note(name)
        if name in modules:
            return real_load(name, *more)
        importing.append(name)
        known = set(modules)
        if "." in name:
            note(name.rpartition(".")[0])
        try:
            return real_load(name, *more)
        finally:
            # A module may put others in sys.modules by hand, as collections does with collections.abc.
            for other in modules.keys() - known - imports_of.keys() - {name}:
                imports_of[other] = {name: None}
                note(other)
            imports_of.setdefault(importing.pop(), {})

    def import_(name: str, globals: "Any" = None, locals: "Any" = None, fromlist: "Any" = (), level: int = 0) -> "Any":
        module = real_import(name, globals, locals, fromlist, level)
        name = module.__name__ if level else name
        for imported in (name, *(f"{name}.{item}" for item in fromlist or ())):
            if imported in modules:
                note(imported)
        return module

    builtins.__import__, importlib._find_and_load = import_, load
    os.environ._data = noted = NotedEnvironment(environment)  # type: ignore[attr-defined]
    for name in names:
        import_(name)
    builtins.__import__, importlib._find_and_load = real_import, real_load
    os.environ._data = environment  # type: ignore[attr-defined]
    if noted != environment:
        raise RuntimeError("an import has changed the environment")


def needed_by(name: str, seen: "set[str]") -> "list[str]":
    """In the order in which their imports would finish."""
    seen.add(name)
    return [*(n for other in imports_of.get(name, ()) if other not in seen for n in needed_by(other, seen)), name]


def hide(names: "list[str]") -> None:
    for name in names:
        needed = needed_by(name, set())
        needs[name] = {n: modules.get(n) for n in needed}, frozenset(n.partition(".")[0] for n in needed)
    for name in names:
        package, _, attribute = name.rpartition(".")
        is_apart = package not in needs or name not in needs[package][0]
        if package in modules and is_apart and vars(modules[package]).get(attribute) is modules[name]:
            detached[name] = modules[package], attribute
            delattr(*detached[name])
    hidden.update((name, modules.pop(name)) for name in names)
    usual_path[:], usual_finders[:] = sys.path, sys.meta_path


def names_in(folder: str) -> "set[str]":
    """The modules that it might hold."""
    try:
        names = listdir(folder or ".")
    except FileNotFoundError:
        return set()
    return {name.partition(".")[0] for name in names if "." not in name or name.endswith((".py", ".pyc", ".so"))}


def is_shadowed(names: "frozenset[str]", own_folder: str) -> bool:
    try:
        if [folder for folder in sys.path if folder in usual_path] != usual_path:
            return True
        return any(not names.isdisjoint(names_in(f)) for f in sys.path if f not in usual_path and f != own_folder)
    except (OSError, TypeError, ValueError):
        return True


def is_intercepted(names: "Iterable[str]") -> bool:
    """By a finder that the program has added, or because it has removed one."""
    added = [finder for finder in sys.meta_path if finder not in usual_finders]
    if len(sys.meta_path) - len(added) != len(usual_finders):
        return True
    for name in names if added else ():
        package = name.rpartition(".")[0]
        path = getattr(modules.get(package) or hidden.get(package), "__path__", None)
        if any(hasattr(finder, "find_spec") and finder.find_spec(name, path) for finder in added):
            return True
    return False


def revealer(own_folder: str) -> "Callable[[str], ModuleType | None]":
    """own_folder holds modules of the pack's, which are among those that are held."""

    def reveal(name: str) -> "ModuleType | None":
        if name not in hidden or name in modules or id(builtins.__dict__) in changed:
            return None
        needed, top_names = needs[name]
        found = {}
        for other, module in needed.items():
            if other in hidden and other not in modules:
                found[other] = hidden[other]
            elif modules.get(other) is not module or (changed and module and id(module.__dict__) in changed):
                return None
        for variable, value in variables.items():
            if environment.get(variable) != value:
                return None
        if is_shadowed(top_names, own_folder) or (sys.meta_path != usual_finders and is_intercepted(found)):
            return None
        for other in found.keys() & detached.keys():
            setattr(*detached[other], found[other])
        modules.update(found)
        for other in found:
            hidden.pop(other, None)
        return found[name]

    return reveal
