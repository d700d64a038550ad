"""Sets up output and the search path, and holds a pre-started interpreter until the runner has written the program.

This runs before Python opens main.py, so what follows is an ordinary `python3 main.py`.
"""

import io
import os
import site
import sys

_PACKAGES = "/packages"
_SOURCES = "/workspace/src"
_PROJECT_FILES = ("/workspace/pyproject.toml", "/workspace/setup.py", "/workspace/setup.cfg")
_TEST_RUNNER = "/opt/runmoat/languages/python/run_tests.py"

_layer: "tuple[int, int] | None" = None  # the device and inode of what was last seen at _PACKAGES
_layer_paths: "list[str]" = []  # what that added to sys.path


def _buffer_by_lines(stream: io.TextIOWrapper) -> io.TextIOWrapper:
    """Text goes out as at a terminal. Bytes that are written to `buffer` go out at once, so a kill loses no line."""
    encoding, errors = stream.encoding, stream.errors
    raw = stream.detach().detach()  # type: ignore[attr-defined]
    lines = io.TextIOWrapper(io.BufferedWriter(raw, 1), encoding, errors, "\n", line_buffering=True)
    lines.mode = "w"  # type: ignore[misc]
    return lines


def _place_before_packages() -> int:
    """The place in sys.path that is after the standard library, and before all packages."""
    places = (place for place, path in enumerate(sys.path) if path == _PACKAGES or str(path).endswith("-packages"))
    return next(places, len(sys.path))


def _add_packages() -> None:
    """They come before the image's packages, with what their .pth files add, and in place of an earlier layer."""
    sys.path[:] = [path for path in sys.path if path not in _layer_paths]
    for path in [path for path in sys.path_importer_cache if f"{path}/".startswith(f"{_PACKAGES}/")]:
        del sys.path_importer_cache[path]
    known, place = len(sys.path), _place_before_packages()
    sys.path.insert(place, _PACKAGES)
    site.addsitedir(_PACKAGES)
    _layer_paths[:] = [_PACKAGES, *sys.path[known + 1 :]]
    sys.path[place + 1 :] = sys.path[known + 1 :] + sys.path[place + 1 : known + 1]


def add_sources() -> None:
    """Lets the code in src/ be imported, as if its project were installed, and before any package of the same name."""
    if _SOURCES not in sys.path and os.path.isdir(_SOURCES):
        sys.path.insert(_place_before_packages(), _SOURCES)
        sys.path_importer_cache.pop(_SOURCES, None)


def has_project_sources() -> bool:
    return os.path.isdir(_SOURCES) and any(map(os.path.isfile, _PROJECT_FILES))


def apply_workspace_settings() -> None:
    """Brings sys.path up to date with the run's packages and its project. It may be called any number of times."""
    global _layer
    status = os.stat(_PACKAGES)
    if _layer != (status.st_dev, status.st_ino):
        _layer = status.st_dev, status.st_ino
        if os.listdir(_PACKAGES):
            _add_packages()
    # The test runner adds src/ itself, once it has imported pytest, so that no file there can stand in for that.
    if not sys.flags.isolated and sys.argv[:1] != [_TEST_RUNNER] and has_project_sources():
        add_sources()


def _shorten_exit() -> None:
    """Most of a short program's time goes in collecting, at exit, what start-up made. So that is left out."""
    import atexit
    import gc

    collections = gc.get_stats()[1:]

    @atexit.register
    def unless_it_could_show() -> None:
        small = gc.isenabled() and gc.get_stats()[1:] == collections
        if not small or any(hasattr(type(made), "__del__") for made in gc.get_objects()):
            gc.unfreeze()

    gc.freeze()
    # A frozen namespace is never collected, and the program's must be.
    main = type(sys)("__main__")
    vars(main).update(vars(sys.modules["__main__"]), __annotations__={})
    sys.modules["__main__"] = main
    del sys.modules["atexit"], sys.modules["gc"]


def _crash_with(code: int) -> None:
    """A checker's exit code is its verdict, so an uncaught exception must not give the usual 1."""

    def show_and_exit(*error: object) -> None:
        sys.__excepthook__(*error)  # type: ignore[arg-type]
        os._exit(code)

    sys.excepthook = show_and_exit


def apply_job_settings() -> None:
    """A template has no job, so each of its forks calls this again."""
    if crash_code := os.environ.pop("RUNMOAT_CRASH_CODE", None):
        _crash_with(int(crash_code))
    apply_workspace_settings()


# PYTHONUNBUFFERED, if it is set, has already made it write through.
if "line_buffered" in sys._xoptions and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.write_through:
    sys.stdout = sys.__stdout__ = _buffer_by_lines(sys.stdout)  # type: ignore[misc]
apply_job_settings()
if _gate := os.environ.pop("RUNMOAT_GATE", None):
    _shorten_exit()
    os.write(int(_gate), b"r")
    if os.read(int(_gate), 1) != b"g":
        os._exit(1)
    os.close(int(_gate))
    apply_workspace_settings()
