"""The last release, as the baseline of a measure."""

import copy
import os
import statistics
import subprocess
from pathlib import Path

from tests.support.stack import BINARY, Notary, wait_until

# "make bench" builds it.
RELEASE = Path(os.environ["RUNMOAT_TEST_RELEASE"])


def as_release(stack):
    """The same PostgreSQL server, on which new_database installs the release."""
    released = copy.copy(stack)
    released.binary = RELEASE / "build/runmoat"
    return released


def in_turns(stack, measure, rounds=3):
    """Calls measure with the release's stack and with this checkout's, in turns. Returns the two medians."""
    results = [(measure(as_release(stack)), measure(stack)) for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


class SealingNotary(Notary):
    """A notary of either version. The release's has no health socket, so this waits until it has sealed instead."""

    def __init__(self, database):
        super().__init__(database, None, {"anchor_interval_s": 300})
        database.notaries.append(self)

    def start(self, stack, command, settings):
        self.log = Path(f"{self.folder}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [stack.binary or BINARY, command], env=stack.environment(**settings), stderr=log
            )
        wait_until(lambda: self.status().sealed, "the notary has sealed")
