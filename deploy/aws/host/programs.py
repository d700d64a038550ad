"""Running other programs, and failing with a message. Everything here runs on Amazon Linux's Python 3.9."""

import subprocess
import sys
from collections.abc import Callable
from typing import Optional

TIMEOUT_S = 120


class Failure(Exception):
    """Something that the operator can mend. It never quotes a secret."""


def run(argv: list[str], text: str = "", environment: Optional[dict[str, str]] = None) -> str:
    try:
        done = subprocess.run(argv, input=text, env=environment, capture_output=True, text=True, timeout=TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"could not run {argv[0]}: {error}") from None
    if done.returncode != 0:
        raise Failure(f"{' '.join(argv[:3])} failed: {done.stderr.strip()}")
    return done.stdout


def main(function: Callable[..., Optional[int]]) -> None:
    try:
        sys.exit(function(*sys.argv[1:]))
    except Failure as failure:
        sys.exit(f"error: {failure}")
