"""Imports a template's modules, and in a fork makes the interpreter as a new one would be for the command.

forking/main.c calls this. A fork declines any command whose program could tell the difference, and the runner then
starts a new interpreter for it.
"""

import os
import stat
import sys

import runmoat_held as held
from runmoat_template_sets import SETS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

PACK = os.path.dirname(__file__)
PACKAGES = "/packages"
SOURCES = "/workspace/src"
PROGRAM_FOLDERS = (b"/packages/bin", b"/node_modules/.bin")  # the worker puts these first in PATH
FOUND_IN_PATH = (b"python3", b"uname")  # as a template starts; importing pandas runs the second
# How the names begin that the loader, the C library and Python's start-up read, where neither recorder sees it.
READ_AT_START = (
    *(b"LD_", b"GLIBC_", b"MALLOC_", b"GCONV_", b"LC_", b"LANG", b"LOCPATH", b"TZ"),
    *(b"PYTHON", b"_PYTHON", b"DEB_PYTHON", b"SETUPTOOLS_", b"VIRTUAL_ENV", b"HOME", b"PATH", b"RUNMOAT_GATE"),
)
# One of the things that may come before a template's own imports: space, a comment, a docstring or an import.
HARMLESS = (
    rb"""[\s;]+|\xef\xbb\xbf|#[^\r\n]*|r?(?P<quotes>\"{3}|'{3})(?:\\[\s\S]|[^\\])*?(?P=quotes)"""
    rb"|import +(?P<names>[\w., ]+)|from +(?P<name>[\w.]+) +import *(?:\([\w\s,]*\)|[\w, *]+)"
)
LEADING_BYTES = 16384

customize: "Any" = sys.modules["sitecustomize"]
os.environ.pop("LD_PRELOAD")
chosen = SETS[os.environ.pop("RUNMOAT_TEMPLATE")]
command_start = [os.fsencode(word) for word in sys.orig_argv[:-1]]
script = "".join(f"{PACK}/{name}" for name in chosen.get("script", ()))
script_code: "CodeType | None" = None
first_environment = dict(held.environment)
names_read: "set[bytes]" = set()
top_names: "frozenset[str]" = frozenset()  # of all that the set's "imports" look for
harmless: "Any" = None
numpy_random: "Any" = None
logging: "Any" = None


def finish(quick_exit: "Callable[[], None]", find_and_load: "Any") -> None:
    """Runs last at exit. What the template keeps alive would be freed later than usual, and so would the program's own
    objects that it leads to: too late for a finaliser to print."""
    quick_exit()
    held.importlib._find_and_load = find_and_load
    for name, module in held.hidden.items():
        if module.__name__ == name:  # and so is not another name for one that is in use
            vars(module).clear()
    vars(held).clear()
    globals().clear()


def prepare(hooks: "Any", quick_exit: "Callable[[], None]") -> None:
    global script_code, top_names, harmless, numpy_random, logging
    __import__("atexit").register(finish, quick_exit, held.importlib._find_and_load)
    for name in ("atexit", __name__, held.__name__, "runmoat_template_sets"):
        del sys.modules[name]

    held.record(chosen.get("imports", ()))
    shown = set(sys.modules)
    top_names = frozenset(name.partition(".")[0] for name in held.imports_of)
    held.record(chosen.get("holds", ()))
    if top_names:
        harmless = sys.modules["re"].compile(HARMLESS)
    if script:
        with open(script, "rb") as file:
            script_code = compile(file.read(), script, "exec", dont_inherit=True)
    compile("print(f'{0}')", "", "exec")  # the first costs more than the rest
    sys.path.remove(PACK)
    numpy_random, logging = sys.modules.get("numpy.random"), sys.modules.get("logging")
    held.importlib._find_and_load = hooks.try_first(held.revealer(PACK), held.importlib._find_and_load)
    # Programs and test runners replace sys's streams all the time, and the held modules keep none of them.
    namespaces = [vars(module) for name, module in sys.modules.items() if name not in ("sys", "__main__")]
    held.hide([name for name in sys.modules if name not in shown])
    held.changed = hooks.watch(namespaces)


def depend_on(names: "list[bytes]") -> None:
    """Is given the variables that native code has read."""
    names_read.update(names, held.variables)


def reseed() -> None:
    """Is called in a fork before its command comes. The module random does this for itself."""
    if numpy_random:
        numpy_random.seed()


def reopen_stdin() -> None:
    """The template's is a file, and its object remembers that it can seek."""
    stdin = open(0, encoding=sys.stdin.encoding, errors=sys.stdin.errors, newline="\n", closefd=False)  # noqa: SIM115
    stdin.buffer.raw.name = "<stdin>"  # type: ignore[attr-defined]
    sys.stdin = sys.__stdin__ = stdin  # type: ignore[misc]


def imports_first(path: str, neighbours: "set[str]") -> bool:
    """Whether the program begins with the set's imports, and none of its own modules comes before them."""
    with open(path, "rb") as file:
        text = file.read(LEADING_BYTES)
    missing, place = set(chosen["imports"]), 0
    while missing and (found := harmless.match(text, place)):
        place = found.end()
        for item in filter(bytes.strip, (found["names"] or found["name"] or b"").split(b",")):
            name = item.split()[0].decode().partition(".")[0]
            if name in neighbours and missing:
                return False
            missing.discard(name)
    return not missing


def only_adds_programs(path: bytes) -> bool:
    """Whether a PATH is the template's but for packages' programs, none of which the template would have run."""
    folders = path.split(b":")
    while folders and folders[0] in PROGRAM_FOLDERS:
        folder = folders.pop(0)
        if any(os.path.lexists(folder + b"/" + name) for name in FOUND_IN_PATH):
            return False
    return b":".join(folders) == first_environment[b"PATH"]


def suits_imports(path: str, folder: str, added: "list[str]") -> bool:
    """added has the folders that sitecustomize is to put in sys.path."""
    neighbours = held.names_in(folder).union(*map(held.names_in, added))
    has_hooks = any(name.endswith(".pth") for name in os.listdir(PACKAGES))
    return not has_hooks and top_names.isdisjoint(neighbours) and imports_first(path, neighbours)


def consider(words: "list[bytes]", variables: "list[bytes]") -> "tuple[str, str, CodeType | None] | None":
    """Returns the file to run, its folder, and its code if that is at hand. Returns None to decline."""
    environment = dict(variable.split(b"=", 1) for variable in variables)
    for name, _ in environment.items() ^ first_environment.items():
        if name == b"PATH" and only_adds_programs(environment.get(name, b"")):
            continue
        if name in names_read or name.startswith(READ_AT_START):
            return None
    argv = [os.fsdecode(word) for word in words]
    arguments = argv[len(command_start) :]
    if words[: len(command_start)] != command_start or not arguments or not arguments[0].endswith(".py"):
        return None
    path = arguments[0] if arguments[0].startswith("/") else f"/workspace/{arguments[0]}"
    if arguments[0].startswith("-") or (script and path != script) or not stat.S_ISREG(os.lstat(path).st_mode):
        return None
    folder = path.rpartition("/")[0]
    if folder not in ("/workspace", PACK):
        folder = os.path.realpath(folder)
    added = [PACKAGES, SOURCES] if customize.has_project_sources() else [PACKAGES]
    if any("usercustomize" in held.names_in(folder) for folder in added):
        return None
    if top_names and not suits_imports(path, folder, added):
        return None

    if b"PATH" in held.variables:
        held.variables[b"PATH"] = environment[b"PATH"]
    held.environment.clear()
    held.environment.update(environment)
    sys.argv[:], sys.orig_argv[:] = arguments, argv
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", path)
    vars(sys.modules["__main__"]).update(__loader__=loader, __file__=path, __cached__=None)
    if not stat.S_ISREG(os.fstat(0).st_mode):
        reopen_stdin()
    if logging:
        logging._startTime = logging.time.time_ns()
    held.changed.clear()
    return path, folder, script_code


def finish_start(folder: str) -> None:
    """Does the rest of what starting does. A package's own code may run here, so the command has been taken."""
    customize.apply_job_settings()
    sys.path.insert(0, folder)
