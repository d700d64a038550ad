"""Reads what an installation holds through its public views and functions, and compares two such readings."""

from psycopg import sql

# A later version may append columns to any of these. Where a query lists its columns, the others change by themselves.
QUERIES = {
    # The reason of a run that waits is not stored: it is worded when it is read.
    "runs": """
        select to_jsonb(r) - case when r.finished_at is null then 'reason' else '' end from runmoat.runs as r
         where r.id = any ({runs})""",
    "executions": "select to_jsonb(e) from runmoat.executions as e where e.run_id = any ({runs})",
    "output": "select to_jsonb(o) from runmoat.output as o where o.run_id = any ({runs})",
    "steps": "select to_jsonb(s) from runmoat.steps as s where s.run_id = any ({runs})",
    "audit_events": "select to_jsonb(e) from runmoat.audit_events as e where e.chain_id = any ({chains})",
    "principals": "select to_jsonb(p) from runmoat.principals as p",
    "keys": "select to_jsonb(k) from runmoat.keys as k",
    "holds": "select to_jsonb(h) from runmoat.holds as h",
    "canary_results": "select to_jsonb(c) from runmoat.canary_results as c",
    # Each rule counts as a column, since a later version may add rules. That also moves set_at.
    "policies": "select p.rules || jsonb_build_object('name', p.name) from runmoat.policies as p",
    "workers": """
        select to_jsonb(w) - array['status', 'executions', 'counters', 'lease_expires_at', 'stopped_at']
          from runmoat.workers as w where w.id = any ({workers})""",
    "audit_status": """
        select to_jsonb(s)
          from (select installation, epoch, public_key, claims_paused_at from runmoat.audit_status) as s""",
    **{
        f"{function}()": f"""
            select to_jsonb(f) || jsonb_build_object('id', r.id) from runmoat.runs as r, runmoat.{function}(r.id) as f
             where r.id = any ({{runs}}) and r.finished_at is not null and not r.erased"""
        for function in ("result", "changes", "files", "diagnostics")
    },
    "search_audit()": """
        select to_jsonb(e) from runmoat.search_audit(max_rows => 10000) as e where e.chain_id = any ({chains})""",
}


class Contents:
    """What each of the readers sees now. Runs, events and workers that come later are never looked at."""

    def __init__(self, readers, auditor, but_for_run):
        self.known = {
            "runs": auditor.value("select array_agg(id) from runmoat.runs where id <> %s", but_for_run),
            "chains": auditor.value(
                "select array_agg(distinct chain_id) from runmoat.audit_events where chain_id <> %s", but_for_run
            ),
            "workers": auditor.value("select array_agg(id) from runmoat.workers"),
        }
        self.rows = self.read(readers)

    def read(self, readers):
        """Maps the name of a reader and of a query to its rows, as JSON objects."""
        known = {name: sql.Literal(ids) for name, ids in self.known.items()}
        return {
            (reader.name, name): [row[0] for row in reader.rows(sql.SQL(query).format(**known))]
            for reader in readers
            for name, query in QUERIES.items()
        }

    def assert_kept(self, later):
        """Holds a later result of read() to this one, on the columns that this one has."""
        faults = []
        for (reader, query), rows in self.rows.items():
            faults += [f"{query}, as {reader}: {fault:.400}" for fault in compare_rows(rows, later[reader, query])]
        assert not faults, "\n".join(faults[:30])


def compare_rows(before, after):
    """Says what became of each row that is not in both lists. Rows have no order, and may have gained columns."""
    unmatched, lost = list(after), []
    for row in before:
        match = next((other for other in unmatched if not changed_columns(row, other)), None)
        if match is None:
            lost.append(row)
        else:
            unmatched.remove(match)
    for row in lost:
        if not unmatched:
            yield f"lost {row}"
            continue
        nearest = min(unmatched, key=lambda other: len(changed_columns(row, other)))
        unmatched.remove(nearest)
        yield "; ".join(
            f"{name} was {row[name]!r}, and is {nearest.get(name, 'gone')!r}" for name in changed_columns(row, nearest)
        )
    yield from (f"gained {row}" for row in unmatched)


def changed_columns(before, after):
    return [name for name, value in before.items() if name not in after or after[name] != value]
