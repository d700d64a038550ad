"""The stack's database, as its owner."""

import functools
import json
import os

import aws
from programs import run


def place():
    """libpq's settings for every host."""
    return {
        "host": aws.variable("DATABASE_HOST"),
        "dbname": "runmoat",
        "sslmode": "verify-full",
        "sslrootcert": "/etc/runmoat/rds-ca.pem",
    }


def url(user):
    return " ".join(f"{name}={value}" for name, value in {**place(), "user": user}.items())


@functools.cache
def owner_environment():
    """For both psql and runmoat."""
    settings = {**place(), "user": "runmoat_owner", "password": aws.secret("OWNER_SECRET"), "connect_timeout": "10"}
    variables = {"PGDATABASE" if name == "dbname" else f"PG{name.upper()}": value for name, value in settings.items()}
    return {**os.environ, **variables, "RUNMOAT_DATABASE_URL": url("runmoat_owner")}


def script(sql):
    """Runs statements in one transaction. A terse error does not quote the statement, which may hold a password."""
    options = ["--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", "--single-transaction", "--file=-"]
    return run(["psql", "-XAtq", *options], f"set lock_timeout = '10s'; {sql}", owner_environment())


def rows(query):
    return json.loads(script(f"select coalesce(json_agg(r), '[]') from ({query}) as r"))
