"""What each of Python's templates imports. language.json says which commands and sources call for which.

"holds" are hidden until a program imports them. "imports" are not: such a template is used only by a program that
imports them before it does anything else. "script" is the pack's program that the template is for.
"""

STANDARD = (
    *("bisect", "collections", "contextlib", "copy", "dataclasses", "datetime", "decimal", "enum", "fractions"),
    *("functools", "heapq", "itertools", "json", "math", "operator", "random", "re", "statistics", "string"),
    *("textwrap", "threading", "typing", "warnings"),
    *("ast", "linecache", "tokenize", "traceback", "unicodedata"),  # these print an uncaught exception
)

PYTEST_PLUGINS = (
    "_argcomplete faulthandler helpconfig junitxml pastebin python_path setuponly setupplan skipping stepwise "
    "threadexception unittest unraisableexception warnings"
)

SETS: dict[str, dict[str, tuple[str, ...]]] = {
    "bare": {},
    "standard": {"holds": STANDARD},
    "numpy": {"imports": ("numpy",), "holds": (*STANDARD, "numpy.random")},
    "pandas": {"imports": ("pandas",), "holds": (*STANDARD, "pandas.io.formats.string", "pandas.io.formats.csvs")},
    "pytest": {
        "script": ("run_tests.py",),
        "holds": (
            *STANDARD,
            *("pytest", "runmoat_self_check", "runmoat_checks", "runmoat_skips"),
            # pytest imports the rest as it starts.
            *(f"_pytest.{name}" for name in PYTEST_PLUGINS.split()),
            *("faulthandler", "pdb", "readline", "email.parser", "importlib.metadata._adapters"),
        ),
    },
    "calls": {"script": ("serve_calls.py",), "holds": (*STANDARD, "importlib", "runmoat_values")},
    "judge": {
        "script": ("judge_tests.py",),
        "holds": (*STANDARD, "symtable", "runmoat_caught", "runmoat_checks", "runmoat_stand_ins"),
    },
}
