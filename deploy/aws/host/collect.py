#!/usr/bin/python3
"""Waits for this instance's parcel, which logins.py describes, and unpacks it. Usage: collect.py ROLE LOGINS-URL"""

import json
import re
import time
import urllib.request
from pathlib import Path
from typing import Any, Optional

from files import write_private
from programs import Failure, main
from roles import LOGINS

METADATA = "http://169.254.169.254/latest"
STATE = Path("/var/lib/runmoat/local")
WAIT_S = 900
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url: str, headers: Optional[dict[str, str]] = None, method: str = "GET") -> str:
    with DIRECT.open(urllib.request.Request(url, headers=headers or {}, method=method), timeout=10) as reply:
        return str(reply.read(1 << 20), "utf-8")


def own_key() -> str:
    token = fetch(f"{METADATA}/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"}, "PUT")
    headers = {"X-aws-ec2-metadata-token": token}
    return "/".join(fetch(f"{METADATA}/meta-data/{name}", headers) for name in ("local-ipv4", "instance-id")) + ".json"


def wait_for_parcel(logins_url: str) -> Any:
    deadline = time.monotonic() + WAIT_S
    while True:
        try:
            return json.loads(fetch(f"{logins_url}/{own_key()}"))
        except OSError as error:
            if time.monotonic() > deadline:
                hint = "On the control host, see: journalctl -u runmoat-control"
                raise Failure(f"no login came from {logins_url}: {error}\nhint: {hint}") from None
        time.sleep(2)


def environment_file(names: tuple[str, ...], settings: dict[str, str]) -> str:
    quoted = {name: re.sub(r'["\\$`]', r"\\\g<0>", settings[name]) for name in names if name in settings}
    return "".join(f'RUNMOAT_{name.upper()}="{value}"\n' for name, value in quoted.items())


def collect(role: str, logins_url: str) -> None:
    if all((STATE / f"{login.name}.url").exists() for login in LOGINS[role]):
        return
    parcel = wait_for_parcel(logins_url)
    for login in LOGINS[role]:
        item = parcel[login.name]
        write_private(Path(f"/etc/runmoat/{login.unit}.env"), environment_file(login.settings, item["settings"]))
        write_private(STATE / f"{login.name}.url", f"{item['url']} password={item['password']}\n")


if __name__ == "__main__":
    main(collect)
