"""Holds a pre-started interpreter until the runner has written the program.

This runs before Python opens main.py, so what follows is an ordinary `python3 main.py`.
"""

import os


def _shorten_exit() -> None:
    """Most of a short program's time goes in collecting, at exit, what start-up made. So that is left out."""
    import atexit
    import gc
    import sys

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


if _gate := os.environ.pop("RUNMOAT_GATE", None):
    _shorten_exit()
    os.write(int(_gate), b"r")
    if os.read(int(_gate), 1) != b"g":
        os._exit(1)
    os.close(int(_gate))
