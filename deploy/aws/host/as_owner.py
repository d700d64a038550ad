#!/usr/bin/python3
"""On the control host, runs psql or runmoat as the database's owner. Usage: as_owner.py COMMAND [ARGUMENT...]"""

import os

import database
from programs import Failure, main


def as_owner(*argv: str) -> None:
    if not argv:
        raise Failure("no command was given\nhint: Try: as_owner.py runmoat workers")
    environment = database.owner_environment()
    try:
        os.execvpe(argv[0], argv, {**environment, "PATH": f"/usr/local/bin:{environment.get('PATH', os.defpath)}"})
    except OSError as error:
        raise Failure(f"could not run {argv[0]}: {error.strerror}") from None


if __name__ == "__main__":
    main(as_owner)
