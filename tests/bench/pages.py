"""The dashboard's pages at scale. docs/performance.md gives the method."""

import statistics
import time
from urllib.parse import urlencode

from tests.bench.scale import filled
from tests.dashboard.browser import Visitors, chromium
from tests.dashboard.site import Dashboard, Site

# Notes the time between frames: what a viewer feels as smoothness.
FRAMES = """
window.gaps = [];
let last;
requestAnimationFrame(function frame(now) {
    if (last && document.querySelector(".xterm")) gaps.push(now - last);
    last = now;
    requestAnimationFrame(frame);
});
"""

FLOODS = {
    "lines of 80 bytes": "for n in range(104850): print(f'{n:079}')",
    "lines of 2 bytes": "print('y\\n' * 4194000)",
    "one line": "print('x' * 8388000)",
}


def page_ms(page, address):
    """From asking for the page until all of its HTML, rows included, has come."""
    times = []
    for _ in range(21):
        began = time.perf_counter()
        answer = page.request.get(address)
        times.append((time.perf_counter() - began) * 1000)
        assert 'aria-label="Runs"' in answer.text()
    return statistics.median(times[1:]), max(times[1:])


def pages(database, count=1_000_000):
    own, _ = filled(database.stack, count // 2)
    owner = next(c for c in own.clients if c.name.startswith("user_"))
    total, middle = own.owner.row(
        "select count(*), percentile_disc(0.25) within group (order by queued_at) from runmoat.runs"
    )
    queries = {
        "the newest": {},
        "750,000 runs back": {"before": middle.isoformat()},
        "one status": {"status": "queued"},
        "a status that none has": {"status": "timed_out"},
        "a label that none has": {"q": "batch=none"},
    }
    dashboard = Dashboard(own)
    with chromium() as browser:
        for who, client in ("their owner", owner), ("an auditor", own.user("runmoat_auditor")):
            page = Visitors(browser).signed_in(dashboard, client, "/keys")
            for name, query in queries.items():
                median, worst = page_ms(page, f"/runs?{urlencode(query)}")
                yield f"a page of {total:,} runs for {who}, {name}: {median:.0f} ms, at worst {worst:.0f}", median < 300
    own.close()


def terminal(database):
    site = Site(database.stack)
    site.db.start_worker()
    user = site.db.user()
    with chromium() as browser:
        page = Visitors(browser).signed_in(site.dashboard, user, "/keys")
        page.add_init_script(FRAMES)
        for name, source in FLOODS.items():
            run = user.run("python", f"{source}\nprint('the end')", profile="fast", timeout="100 s")
            assert run.status == "succeeded", run.reason
            began = time.perf_counter()
            page.goto(f"/runs/{run.id}")
            page.wait_for_function("() => document.querySelector('.xterm-rows')?.textContent.includes('the end')")
            seconds, gaps = time.perf_counter() - began, page.evaluate("gaps")
            yield (
                f"8 MiB as {name}: the end is shown after {seconds:.1f} s; between frames, "
                f"{statistics.median(gaps):.0f} ms, at worst {max(gaps):.0f}",
                None,
            )
    site.db.close()
