"""Gives each instance database logins of its own, and takes them back when it is gone.

They travel, with the host's secret settings, in a parcel: the object ADDRESS/INSTANCE.json in the logins bucket. The
bucket's policy lets a request through the stack's VPC endpoint read only the folder named by its own address, so an
instance needs no AWS credentials. A parcel is deleted once its host has connected, before its processes can be misled
into fetching it.
"""

import json
import re
import secrets
import sys

import aws
import database
from instances import Instance, age_s
from programs import Failure
from roles import LOGINS

OURS = "^runmoat_[a-z]+_i_[0-9a-f]+$"
PARCEL_LIFE_S = 3600
USERS = f"""
    select r.rolname as name, r.rolcanlogin as allowed,
           exists (select from pg_stat_activity as a where a.usename = r.rolname) as connected
      from pg_roles as r where r.rolname ~ '{OURS}'
"""


def key_of(instance: Instance) -> str:
    return f"{instance.address}/{instance.id}.json"


def url_of(key: str) -> str:
    return f"s3://{aws.variable('LOGIN_BUCKET')}/{key}"


def users_of(instance: Instance) -> list[str]:
    return [instance.user(login.name) for login in LOGINS[instance.role]]


def read_settings() -> dict[str, str]:
    try:
        settings = json.loads(aws.secret("SETTINGS_SECRET"))
    except ValueError:
        settings = None
    if not isinstance(settings, dict) or not all(isinstance(value, str) for value in settings.values()):
        raise Failure('the settings secret is not a JSON object of strings\nhint: For no settings, store "{}".')
    known = {name for logins in LOGINS.values() for login in logins for name in login.settings}
    for name in sorted(settings.keys() - known):
        print(f"warning: no host takes the setting {name!r} from the settings secret", file=sys.stderr)
    return settings


def pack(instance: Instance) -> dict[str, dict[str, object]]:
    settings = read_settings()
    return {
        login.name: {
            "url": database.url(instance.user(login.name)),
            "password": secrets.token_hex(32),
            "settings": {name: settings[name] for name in login.settings if name in settings},
        }
        for login in LOGINS[instance.role]
    }


def provide(instance: Instance, users: dict[str, database.Row], is_sent: bool) -> None:
    """The parcel comes first, so that a round that is cut short leaves passwords that the next one can use."""
    if is_sent:
        parcel = json.loads(aws.command("s3", "cp", url_of(key_of(instance)), "-"))
    else:
        parcel = pack(instance)
        aws.command("s3", "cp", "-", url_of(key_of(instance)), text=json.dumps(parcel))
    statements = []
    for login in LOGINS[instance.role]:
        user, password = instance.user(login.name), parcel[login.name]["password"]
        if not re.match(OURS, user) or not password.isalnum():
            raise Failure(f"the parcel of {instance.id} is not one that a control host made")
        if user not in users:
            statements.append(f"create role {user} login password '{password}' in role {login.database_role};")
    database.script("".join(statements))
    print(f"made the logins of {instance.id}, a {instance.role} host")


def disconnect(name: str) -> None:
    database.script(f"alter role {name} nologin")
    database.script(f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = '{name}'")


def revoke(instances: list[Instance]) -> None:
    """Also ends the sessions of a login that an operator has made NOLOGIN. That one stays, and so is not made anew."""
    wanted = {name for instance in instances for name in users_of(instance)}
    for user in database.rows(USERS):
        if user["name"] not in wanted or (user["connected"] and not user["allowed"]):
            disconnect(user["name"])
        if user["name"] not in wanted:
            database.script(f"drop role {user['name']}")
            print(f"dropped {user['name']}, whose instance is gone")


def deliver(instances: list[Instance]) -> None:
    users = {user["name"]: user for user in database.rows(USERS)}
    listed = aws.call("s3api", "list-objects-v2", Bucket=aws.variable("LOGIN_BUCKET")).get("Contents", [])
    parcels = {parcel["Key"]: age_s(parcel["LastModified"]) for parcel in listed}
    unprovided = [instance for instance in instances if not users.keys() >= set(users_of(instance))]
    awaited = {
        key_of(instance)
        for instance in instances
        if instance in unprovided
        or (
            parcels.get(key_of(instance), 0) < PARCEL_LIFE_S
            and not any(users[name]["connected"] for name in users_of(instance))
        )
    }
    for key in parcels.keys() - awaited:
        aws.call("s3api", "delete-object", Bucket=aws.variable("LOGIN_BUCKET"), Key=key)
    for instance in unprovided:
        provide(instance, users, key_of(instance) in parcels)
