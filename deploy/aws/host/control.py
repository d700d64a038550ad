#!/usr/bin/python3
"""One round of the control host's duties. It keeps nothing between rounds, so the host can be replaced at any time."""

import sys

import instances
import logins
import metrics
import workers
from programs import Failure, main


def control() -> int:
    live, failed = instances.live(), False
    for duty in (logins.revoke, logins.deliver, workers.tend):
        try:
            duty(live)
        except Failure as failure:
            print(f"error: {failure}", file=sys.stderr)
            failed = True
    metrics.publish(failed)
    return int(failed)


if __name__ == "__main__":
    main(control)
