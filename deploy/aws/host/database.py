"""The stack's database, as its owner."""

import functools
import json
import os
from typing import Any

import aws
from programs import run

Row = dict[str, Any]


def place() -> dict[str, str]:
    """libpq's settings for every host."""
    return {
        "host": aws.variable("DATABASE_HOST"),
        "dbname": "runmoat",
        "sslmode": "verify-full",
        "sslrootcert": "/etc/runmoat/rds-ca.pem",
    }


def url(user: str) -> str:
    return " ".join(f"{name}={value}" for name, value in {**place(), "user": user}.items())


@functools.cache
def owner_environment() -> dict[str, str]:
    """For both psql and runmoat."""
    settings = {**place(), "user": "runmoat_owner", "password": aws.secret("OWNER_SECRET"), "connect_timeout": "10"}
    variables = {"PGDATABASE" if name == "dbname" else f"PG{name.upper()}": value for name, value in settings.items()}
    return {**os.environ, **variables, "RUNMOAT_DATABASE_URL": url("runmoat_owner")}


def script(sql: str) -> str:
    """Runs statements in one transaction. A terse error does not quote the statement, which may hold a password."""
    options = ["--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", "--single-transaction", "--file=-"]
    return run(["psql", "-XAtq", *options], f"set lock_timeout = '10s'; {sql}", owner_environment())


def rows(query: str) -> list[Row]:
    return list(json.loads(script(f"select coalesce(json_agg(r), '[]') from ({query}) as r")))
