"""Runs a session's Python cells, in one namespace. sandbox/runner/session/interpreters.h says how they come.

A cell's file has its number on the first line, and then its source. Modules are imported only when a cell needs them,
so that an idle session stays small.
"""

import _ast
import _io
import _signal  # type: ignore[import-not-found]
import builtins
import os
import sys

import runmoat_displays

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType, TracebackType
    from typing import Any

IS_COROUTINE, FUTURE_ANNOTATIONS = 0x80, 0x1000000  # among a code object's flags

main = type(sys)("__main__")
first_pid = os.getpid()
runner = os.dup(3)  # a copy, which programs that a cell starts do not inherit
sources: "dict[str, tuple[int, None, list[str], str]]" = {}  # as linecache holds them
loop: "Any" = None  # of asyncio; one for all cells, so that their tasks and connections last
task: "Any" = None  # the cell, while it awaits
flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # for compiling; a cell's import from __future__ holds for later ones
is_running = is_interrupted = False


def on_interrupt(number: int, frame: "FrameType | None") -> None:
    global is_interrupted
    is_interrupted = True
    if task and sys.modules["asyncio"].current_task(loop) is None:
        loop.call_soon_threadsafe(task.cancel)
    elif is_running:
        raise KeyboardInterrupt


def evaluate(code: "CodeType") -> object:
    global loop, task
    if not code.co_flags & IS_COROUTINE:
        return eval(code, vars(main))

    import asyncio

    if not loop or loop.is_closed():
        loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    task = loop.create_task(eval(code, vars(main)))
    try:
        return loop.run_until_complete(task)
    except asyncio.CancelledError as cancelled:
        if is_interrupted:
            raise KeyboardInterrupt().with_traceback(cancelled.__traceback__) from None
        raise
    finally:
        task, ended = None, task
        ended.cancel()


def run(name: str, source: str) -> None:
    global flags
    tree = compile(source, name, "exec", flags | _ast.PyCF_ONLY_AST, dont_inherit=True)
    # As in a notebook, a semicolon at the end keeps the value from being shown.
    has_value = tree.body and isinstance(tree.body[-1], _ast.Expr) and not source.rstrip().endswith(";")
    last = _ast.Expression(tree.body.pop().value) if has_value else None
    statements = compile(tree, name, "exec", flags, dont_inherit=True)
    flags |= statements.co_flags & FUTURE_ANNOTATIONS
    expression = last and compile(last, name, "eval", flags, dont_inherit=True)
    evaluate(statements)
    if expression and (value := evaluate(expression)) is not None:
        vars(builtins)["_"] = value
        runmoat_displays.display(value)


def from_first_cell(traceback: "TracebackType | None") -> "TracebackType | None":
    """Leaves out the frames of this file, and those of asyncio between it and the cell."""
    first = traceback
    while first and first.tb_frame.f_code.co_filename not in sources:
        first = first.tb_next
    step = first
    while step:
        if step.tb_next and step.tb_next.tb_frame.f_globals is globals():
            step.tb_next = None
        step = step.tb_next
    return first


def report(error: BaseException) -> int:
    """Returns the cell's exit code."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        print(error.code, file=sys.stderr)
        return 1
    sys.last_exc = error.with_traceback(from_first_cell(error.__traceback__))
    sys.excepthook(type(error), error, error.__traceback__)
    return 1


def show_figures() -> None:
    if "matplotlib.pyplot" in sys.modules:
        import runmoat_figures

        runmoat_figures.show_and_close_all()


def attempt(action: "Any", *arguments: str) -> int:
    """Returns an exit code. SIGINT raises an exception only in here."""
    global is_running
    try:
        try:
            is_running = True
            action(*arguments)
        finally:
            is_running = False
    except BaseException as error:
        try:
            return report(error)
        except Exception:  # the cell has closed stderr, or has set a hook that fails
            return 1
    return 0


def prepare() -> None:
    """Gives the cell its own input, and lets it import what earlier cells and uploads have written."""
    opened = os.open("/build/stdin", os.O_RDONLY)
    if opened != 0:
        os.dup2(opened, 0)
        os.close(opened)
    os.set_inheritable(0, True)
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False)  # type: ignore[misc]  # noqa: SIM115
    for fd, name in (1, "stdout"), (2, "stderr"):
        if getattr(getattr(sys, name, None), "closed", False):
            try:  # noqa: SIM105
                setattr(sys, name, open(fd, "w", 1, "utf-8", "backslashreplace", closefd=False))  # noqa: SIM115
            except OSError:  # the descriptor itself has been closed
                pass
    if isinstance(sys.stdout, type(sys.stdin)) and not sys.stdout.closed:
        sys.stdout.reconfigure(write_through=not sys.stdin.seekable())  # live input needs its prompts at once
    customize.apply_workspace_settings()
    for finder in sys.meta_path:
        if hasattr(finder, "invalidate_caches") and finder is not path_finder:
            finder.invalidate_caches()
    # The path finder's own method would import importlib.metadata.
    for folder, cached in list(sys.path_importer_cache.items()):
        if cached and hasattr(cached, "invalidate_caches"):
            cached.invalidate_caches()
        else:
            del sys.path_importer_cache[folder]
    _signal.signal(_signal.SIGINT, on_interrupt)


def flush() -> None:
    """A file for the result may have been left open in a variable, as a program may leave it at its exit."""
    streams: list[Any] = [sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__]
    files = [value for value in list(vars(main).values()) if type(value) in (_io.TextIOWrapper, _io.BufferedWriter)]
    for place, file in enumerate([*streams, *files]):
        try:
            if place < len(streams) or str(file.name) == "/build/result":
                file.flush()
        except (AttributeError, OSError, ValueError):
            pass


def wait_for_cell() -> bool:
    """Meanwhile, the tasks that cells have started go on."""
    if loop and not loop.is_closed():
        has_come = loop.create_future()
        loop.add_reader(runner, lambda: has_come.done() or has_come.set_result(None))
        while not has_come.done():
            attempt(loop.run_until_complete, has_come)
        loop.remove_reader(runner)
    return os.read(runner, 1) != b""


def serve() -> None:
    global is_interrupted
    import linecache

    os.close(3)
    sys.modules["__main__"] = main
    sys.argv[:], sys.path[0] = [""], "/workspace"
    vars(builtins)["display"] = runmoat_displays.display
    compile("0", "", "exec", _ast.PyCF_ONLY_AST)  # the first costs more than the rest
    while wait_for_cell():
        with open("/build/cell", encoding="utf-8") as file:
            name, source = f"<cell {file.readline().strip()}>", file.read().removeprefix("\ufeff")
        sources[name] = len(source), None, [f"{line}\n" for line in source.split("\n")], name
        linecache.cache.update(sources)
        is_interrupted = False
        prepare()
        os.write(runner, b"b\0")
        code = attempt(run, name, source)
        code = attempt(show_figures) or code
        flush()
        if os.getpid() != first_pid:  # the cell has forked, and this is the child
            os._exit(code)
        os.write(runner, b"e" + bytes([code]))


customize: "Any" = sys.modules["sitecustomize"]
path_finder = sys.modules["_frozen_importlib_external"].PathFinder
