#!/usr/bin/python3
"""Gives the notary its key, which outlives the instance in a secret that only the notary's role can read."""

import shutil
from pathlib import Path

import aws
from files import write_private
from programs import main, run

KEY = Path("/var/lib/runmoat/local/notary/key.pem")
# Secrets Manager refuses a second value for one version, so two first notaries cannot each store a key.
FIRST_VERSION = "runmoat-notary-key-first-version-0"


def provide_key() -> None:
    if not KEY.exists():
        secret = aws.variable("KEY_SECRET")
        if not aws.call("secretsmanager", "describe-secret", SecretId=secret).get("VersionIdsToStages"):
            key = run(["openssl", "genpkey", "-algorithm", "ed25519"])
            request = {"SecretId": secret, "SecretString": key, "ClientRequestToken": FIRST_VERSION}
            aws.call("secretsmanager", "put-secret-value", **request)
        else:
            key = aws.secret("KEY_SECRET")
        write_private(KEY, key)
    for path in (KEY.parent, KEY):
        shutil.chown(path, "runmoat-notary", "runmoat-notary")


if __name__ == "__main__":
    main(provide_key)
