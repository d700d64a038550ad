"""Live output through the bridge."""

import asyncio
import json
import resource
import statistics
import time
from pathlib import Path

from websockets.asyncio.client import connect

from tests.support.api import Api

CHATTY = "import time\ntime.sleep({quiet})\nfor n in range({lines}):\n    print(n, time.time())\n    time.sleep(0.1)"


def delay(database):
    api = Api.of(database.stack.status["bridge_url"], database.user())
    run = api.post("/v1/runs", language="python", source=CHATTY.format(quiet=1, lines=80))
    with api.socket(run["id"]) as viewer:
        delays = [
            (time.time() - float(line.split()[1])) * 1000
            for message in viewer
            for line in json.loads(message).get("text", "").splitlines()
        ]
    median = statistics.median(delays)
    yield f"from print to viewer, {len(delays)} lines: median {median:.1f} ms, worst {max(delays):.1f} ms", median <= 20


async def watch(api, run_id):
    url = f"ws{api.url[4:]}/v1/runs/{run_id}/stream"
    async with connect(url, proxy=None, open_timeout=60, ping_interval=None) as viewer:
        await viewer.send(api.secret)
        text = "".join([json.loads(message).get("text", "") async for message in viewer])
    return [int(line.split()[0]) for line in text.splitlines()]


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / 100


def audience(database, viewers, runs=50, lines=100):
    """Returns how many viewers had every line once and in order, and the bridge's peak MiB and CPU seconds."""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    bridge = database.start_bridge()
    api = Api.of(bridge.url, database.user())
    source = CHATTY.format(quiet=4, lines=lines)
    ids = [api.post("/v1/runs", language="python", source=source, timeout_ms=60000)["id"] for _ in range(runs)]

    async def watch_all():
        return await asyncio.gather(*(watch(api, ids[n % runs]) for n in range(viewers)))

    whole = sum(seen == list(range(lines)) for seen in asyncio.run(watch_all()))
    peak = int(Path(f"/proc/{bridge.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    used = cpu_s(bridge.process.pid)
    bridge.stop()
    return whole, peak, used


def many(database):
    _, _, few_s = audience(database, 100)
    whole, peak, many_s = audience(database, 1000)
    yield (
        f"1000 viewers of 50 runs, at 10 lines a second: {whole} had no gap; the bridge's peak is {peak:.1f} MiB",
        whole == 1000 and peak < 128,
    )
    yield f"the bridge's CPU: {few_s:.2f} s for 100 viewers, {many_s:.2f} s for 1000", many_s <= 10 * few_s
