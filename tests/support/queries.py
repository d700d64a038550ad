"""Queries whose cost must follow their results and not the history, and a history to try them on."""

from psycopg.types.json import Jsonb

from tests.support.bare_worker import BareWorker
from tests.support.internals import Internals

QUERIES = {
    "progress, which wait_all repeats": "select * from runmoat.progress(%(labels)s)",
    "runs_with": "select id, status, stdout from runmoat.runs_with(%(labels)s)",
    "a list by labels over HTTP": "select * from runmoat.request('GET', '/v1/runs', query => %(query)s)",
    "by idempotency_key": "select * from runmoat.runs where idempotency_key = %(key)s",
    "by id": "select * from runmoat.runs where id = %(run)s",
    "a run's executions": "select * from runmoat.executions where run_id = %(run)s",
    "a run's output": "select * from runmoat.output where run_id = %(run)s",
    "a run's events": "select * from runmoat.audit_events where run_id = %(run)s",
    "a run's files and changes": "select f, c from runmoat.files(%(run)s) as f, runmoat.changes(%(run)s) as c",
    "the newest 20": "select * from runmoat.runs order by queued_at desc limit 20",
    "search_audit by run": "select * from runmoat.search_audit(run => %(run)s)",
    "verify_audit of one run": "select * from runmoat.verify_audit(%(run)s)",
}


def with_history(database, count):
    """Returns a user who has this many finished runs, in batches of 100, and the parameters of QUERIES."""
    user, worker = database.user(max_queued=10**9), BareWorker(database)
    run_id = user.submit("python", "print(1)", labels={"batch": "first"}, idempotency_key="k")
    worker.finish(worker.claim(1))
    superuser = database.connect(database.stack.as_superuser(database.url))
    Internals(superuser).copy_run(run_id, count - 1, with_events=True)
    superuser.rows("vacuum analyze")
    query = Jsonb({"labels": '{"batch": 3}'})
    return user, {"labels": Jsonb({"batch": 3}), "query": query, "key": "k77", "run": run_id}


def pages_read(client, query, params):
    """By the query and the functions that it calls, once their plans and the catalogue are cached."""
    for _ in range(8):
        plan = client.connection.execute(f"explain (analyze, buffers, format json) {query}", params).fetchone()[0]
    return plan[0]["Plan"]["Shared Hit Blocks"] + plan[0]["Plan"]["Shared Read Blocks"]
