#!/usr/bin/python3
"""One round of the control host's duties. It depends on no earlier round, so the host can always be replaced."""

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
