"""AWS, through its command line, on the two hosts that have an instance profile."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from programs import Failure, run


def variable(name: str) -> str:
    """One of those that the template gave bootstrap.sh."""
    for line in Path("/etc/runmoat/aws.env").read_text().splitlines():
        if line.startswith(f"{name}="):
            return line.split("=", 1)[1]
    raise Failure(f"/etc/runmoat/aws.env has no {name}\nhint: Is this the right host?")


def command(*words: str, text: str = "") -> str:
    return run(["aws", *words], text, {**os.environ, "AWS_REGION": variable("AWS_REGION")})


def call(service: str, operation: str, **request: object) -> Any:
    # In a file, since other users can read a process's arguments.
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(request, file)
        file.flush()
        reply = command(service, operation, "--cli-input-json", f"file://{file.name}", "--output", "json")
    return json.loads(reply.strip() or "{}")


def secret(name: str) -> str:
    """The text of the secret that a variable names."""
    return str(call("secretsmanager", "get-secret-value", SecretId=variable(name))["SecretString"])
