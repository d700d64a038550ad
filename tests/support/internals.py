"""Everything that tests know about runmoat's private tables and functions.

No other test file names the schemas runmoat_private and runmoat_api, which "make lint" checks. So when storage changes
shape, this file changes with it and the tests do not. Use a public view or function where one will do. Otherwise add
a method here that is named for what the test means, and takes what a user can see, such as a run's id.

db.internals acts as the installation's owner. Internals(client) acts as any other role.
"""

from tests.support import formats

# Statements for tests that must send the text themselves: to be refused, or through psql.
READ_TICKET_KEYS = "select * from runmoat_private.ticket_keys"
READ_CREDENTIALS = "table runmoat_private.credentials"
CALL_A_PRIVATE_FUNCTION = "select runmoat_private.caller()"
READ_FUNCTIONS_DIGEST = "select sha256 from runmoat_private.migrations where number = 0"
OUTDATED_DIGEST = "older"
OUTDATE_FUNCTIONS = f"update runmoat_private.migrations set sha256 = '{OUTDATED_DIGEST}' where number = 0"

# plpgsql_check needs a table against which to check a trigger's function.
TRIGGER_TABLE = "runmoat_private.events"

# Writes that triggers must refuse, whoever sends them.
FORBIDDEN_WRITES = {
    "edit events": "update runmoat_private.events set kind = 'x'",
    "delete events": "delete from runmoat_private.events",
    "truncate events": "truncate runmoat_private.events",
    "shorten chains": "update runmoat_private.chains set length = 0",
    "delete chains": "delete from runmoat_private.chains",
    "edit policy versions": "update runmoat_private.policy_versions set rules = '{}'",
    "insert events": "insert into runmoat_private.events (chain_id, at, kind, actor, body)"
    " select id, now(), 'x', 'x', '{}' from runmoat_private.chains",
}

# Ways in which the private schemas can come to differ from a fresh installation's.
PRIVATE_DRIFT = {
    "a table granted": "grant select on runmoat_private.ticket_keys to runmoat_user",
    "a column granted": "grant select (secret) on runmoat_private.ticket_keys to public",
    "row security off": "alter table runmoat_private.output disable row level security",
    "a row policy dropped": "drop policy not_suspended on runmoat_private.output",
    "a stale function that calls another": "create function runmoat_private.gone() returns int return 1;"
    "create function runmoat_api.gone() returns int return runmoat_private.gone()",
    "a current function that calls a stale one": "create function runmoat_private.gone() returns int return 1;"
    "create or replace function runmoat.schema_version() returns int return runmoat_private.gone()",
}

# Each query lists the runs that break a rule which must hold once all work has ended.
_VIOLATIONS = {
    "not exactly one result": """
        select r.id from runmoat_private.runs as r
         where (select count(*) from runmoat_private.events as e
                 where e.chain_id = r.id and e.kind = 'execution.finished') <> 1""",
    "an attempt that was not lost is not the last": """
        select a.run_id from runmoat_private.attempts as a join runmoat_private.executions as e on e.id = a.execution_id
         where not a.lost and a.number <> e.attempt""",
    "a result from another worker than the last attempt's": """
        select a.run_id from runmoat_private.attempts as a join runmoat_private.events as e on e.chain_id = a.run_id
         where not a.lost and e.kind = 'execution.finished' and e.actor <> 'worker:' || a.worker_id""",
    "two attempts at once": """
        select a.run_id from runmoat_private.attempts as a join runmoat_private.attempts as b using (execution_id)
         where a.number < b.number and a.finished_at > b.started_at""",
    "output after its attempt ended": """
        select a.run_id from runmoat_private.attempts as a
          join runmoat_private.output as o on (o.execution_id, o.attempt) = (a.execution_id, a.number)
         where o.stored_at > a.finished_at""",
    "left in the queue": "select run_id from runmoat_private.queue",
    "left open": "select run_id from runmoat_private.attempts where finished_at is null",
}

# Takes a run's id.
_OF_RUN = "execution_id in (select id from runmoat_private.executions where run_id = %s)"
# Takes a run's id and an execution's number.
_OF_EXECUTION = "execution_id = (select id from runmoat_private.executions where (run_id, number) = (%s, %s))"


class Internals:
    def __init__(self, client):
        self._client = client

    def _rows(self, query, *params):
        return self._client.rows(query, *params)

    def _value(self, query, *params):
        return self._client.value(query, *params)

    def _column(self, query, *params):
        return [row[0] for row in self._rows(query, *params)]

    def _change(self, statement, *params):
        """Fails if no row changes, since the test might then pass without having shown anything."""
        assert self._rows(f"{statement} returning 1", *params), f"this changed no row: {statement}"

    # The schema

    def schema_exists(self):
        return self._value("select to_regnamespace('runmoat_private') is not null")

    def readable_tables(self):
        """The qualified names of the private tables that this role may select from."""
        return self._column("""
            select oid::regclass::text from pg_class
             where relnamespace = 'runmoat_private'::regnamespace and relkind = 'r'
               and has_table_privilege(oid, 'select')""")

    def visible_statistics(self):
        """The planner's statistics hold samples of each column's values."""
        return self._rows("select tablename, attname from pg_stats where schemaname = 'runmoat_private'")

    def tables_without_replica_identity(self):
        return self._column("""
            select relname from pg_class as c
             where relnamespace = 'runmoat_private'::regnamespace and relkind = 'r' and relreplident <> 'f'
               and not exists (select from pg_index where indrelid = c.oid and indisprimary)""")

    def may_read_ticket_keys(self, role):
        return self._value("select has_table_privilege(%s, 'runmoat_private.ticket_keys', 'select')", role)

    def open_schema_to_everyone(self):
        self._rows("grant usage on schema runmoat_private to public")

    def outdate_functions(self):
        """The next migrate will apply the functions again."""
        self._change(OUTDATE_FUNCTIONS)

    def record_migration(self, number):
        self._change("insert into runmoat_private.migrations values (%s, 'later', '')", number)

    def renumber_migration(self, number, to):
        self._change("update runmoat_private.migrations set number = %s where number = %s", to, number)

    # Private functions

    def routes(self):
        """Maps each route, such as "GET /v1/runs", to the roles that may use it, or to None if it needs no key."""
        return dict(self._rows("select route, roles from runmoat_api.routes()"))

    def count_assertions(self, language, source):
        return self._value("select runmoat_private.count_assertions(%s, %s)", language, source)

    def files_in_reply(self, reply, language, entry, files):
        return self._value("select runmoat_private.files_in_reply(%s, %s, %s, %s)", reply, language, entry, files)

    def event_hash(self, chain_id, number, at_us, kind, actor, body, previous_hash):
        query = """
            select runmoat_private.event_hash((%s::uuid, %s::int, 'epoch'::timestamptz + (%s || ' us')::interval,
                                               %s, %s, %s, %s, null)::runmoat_private.events)"""
        return self._value(query, chain_id, number, at_us, kind, actor, body, previous_hash)

    def inclusion_proofs(self, largest_size):
        """The size, index and proof for every leaf of every tree up to this size."""
        query = """
            select size, index, runmoat_private.inclusion_proof(index, size)
              from generate_series(1, %s::int) as size, generate_series(0, size - 1) as index"""
        return self._rows(query, largest_size)

    # What is stored, and no view shows

    def ticket_key(self):
        return self._value("select secret from runmoat_private.ticket_keys order by id desc limit 1")

    def token_key(self):
        return self._value("select secret from runmoat_private.token_keys order by id desc limit 1")

    def ticket(self, run_id):
        return self._value(f"select ticket from runmoat_private.jobs where {_OF_RUN}", run_id)

    def task_as_given(self, run_id):
        """Its text and all its options."""
        return self._client.row("select task, options from runmoat_private.tasks where run_id = %s", run_id)

    def credentials_as_text(self):
        """Every column of every stored key."""
        return "\n".join(self._column("select c::text from runmoat_private.credentials as c"))

    def stores_output(self):
        """Whether this role finds any program's output in the tables."""
        return self._value("select exists (select from runmoat_private.output)")

    def pending_cancels(self):
        """The runs for which a request to cancel is still stored."""
        return self._column("select run_id from runmoat_private.cancel_requests")

    def untallied_endings(self):
        """How many ended executions are yet to be added to the metrics' totals."""
        return self._value("select count(*) from runmoat_private.endings")

    def attempt_count(self, run_id):
        return self._value("select count(*) from runmoat_private.attempts where run_id = %s", run_id)

    def lost_attempts(self, since="-infinity"):
        """Each has id, run_id, worker_id, why, and retried_at, which is when the next attempt started."""
        query = """
            select a.id, a.run_id, a.worker_id, e.body::jsonb ->> 'why' as why, retry.started_at as retried_at
              from runmoat_private.attempts as a
              join runmoat_private.events as e on e.chain_id = a.run_id and e.kind = 'attempt.lost'
                                              and (e.body::jsonb -> 'attempt')::int = a.number
              left join runmoat_private.attempts as retry
                     on (retry.execution_id, retry.number) = (a.execution_id, a.number + 1)
             where a.finished_at > %s::timestamptz order by a.id"""
        return self._rows(query, since)

    def violations(self):
        """Maps each broken rule to the runs that break it. Ask once all work has ended."""
        return {rule: runs for rule, query in _VIOLATIONS.items() if (runs := self._column(query))}

    def event_count(self):
        return self._value("select count(*) from runmoat_private.events")

    def is_all_sealed(self):
        """Cheap enough to poll during a benchmark, where runmoat.audit_status would count the whole backlog."""
        return self._value("select not exists (select from runmoat_private.unsealed)")

    def sealed_events(self):
        """The chain_id, number and hash of each, in the order of the tree's leaves."""
        return self._rows("""
            select e.chain_id, e.number, e.hash
              from runmoat_private.leaves as l join runmoat_private.events as e using (chain_id, number)
             order by l.index""")

    def leaf_hashes(self):
        return self._column("select substring(nodes for 32) from runmoat_private.leaves order by index")

    def checkpoints(self):
        """The signed notes."""
        return self._column("select note from runmoat_private.checkpoints")

    # The cost of queries

    def rows_read(self):
        """A count of the rows and index entries that this connection has read. Compare two in one transaction."""
        return self._rows_read_from("")

    def attempts_read(self):
        """Like rows_read, for attempts alone."""
        return self._rows_read_from("attempts")

    def _rows_read_from(self, prefix):
        query = """
            select sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid)) from pg_class
             where relnamespace = 'runmoat_private'::regnamespace and relkind in ('r', 'i')
               and starts_with(relname, %s)"""
        return self._value(query, prefix)

    def stop_autovacuum(self):
        for table in self._column("select tablename from pg_tables where schemaname = 'runmoat_private'"):
            self._rows(f"alter table runmoat_private.{table} set (autovacuum_enabled = off)")

    def stop_tallying(self):
        """No heartbeat will add ended executions to the metrics' totals."""
        self._change("update runmoat_private.tally set done_at = 'infinity'")

    # Instead of waiting for time to pass

    def expire_lease(self, worker_id):
        self._change("update runmoat_private.workers set lease_expires_at = now() where id = %s", worker_id)

    def expire_task_leases(self):
        self._rows("update runmoat_private.task_queue set due_at = now() where lease is not null")

    def expire_sign_in_links(self):
        self._change("update runmoat_private.sign_in_links set expires_at = now()")

    def backdate_submission(self, run_id, interval):
        self._change(
            "update runmoat_private.runs set queued_at = queued_at - %s::interval where id = %s", interval, run_id
        )

    def put_old_attempts_behind_workers(self):
        """Moves up the time from which heartbeats look for open attempts, as happens by itself within a minute."""
        self._change("update runmoat_private.workers set open_since = now()")

    def record_activity(self, ago, statuses, waits, total_wait_ms):
        """Adds a past minute to the charts. statuses counts executions by status, and waits by histogram bucket."""
        counts = [("status", status, count) for status, count in statuses.items()]
        counts += [("wait", str(bucket), count) for bucket, count in waits.items()]
        minute = self._value("select date_trunc('minute', now() - %s::interval)", ago)
        for row in [*counts, ("wait_ms", "", total_wait_ms)]:
            self._change("insert into runmoat_private.activity values (%s, %s, %s, %s)", minute, *row)

    # Faults

    def forget_workers(self):
        self._change("delete from runmoat_private.workers")

    def refuse_to_store_output(self, text):
        self._rows(f"alter table runmoat_private.output add check (data <> '{text}')")

    def refuse_to_store_change(self, path):
        self._rows(f"alter table runmoat_private.changes add check (path <> '{path}')")

    def queue_missing_executions(self):
        """Puts an entry that names no execution at the front of each principal's queue."""
        self._change("""
            insert into runmoat_private.queue
            select distinct on (principal_id) gen_random_uuid(), gen_random_uuid(), principal_id, -1, 0, language, lane
              from runmoat_private.queue""")

    # Tampering with what was submitted. Each of these changes the one thing, and leaves any digest of it as it was.

    def _set_in_job(self, run_id, column, value, execution=1):
        self._change(f"update runmoat_private.jobs set {column} = %s where {_OF_EXECUTION}", value, run_id, execution)

    def replace_source(self, run_id, source, execution=1):
        self._set_in_job(run_id, "source", source, execution)

    def replace_stdin(self, run_id, data):
        self._set_in_job(run_id, "stdin", data)

    def replace_args(self, run_id, args):
        self._set_in_job(run_id, "args", args)

    def replace_language(self, run_id, language):
        self._set_in_job(run_id, "language", language)

    def replace_entry(self, run_id, path):
        self._set_in_job(run_id, "entry", path)

    def replace_ticket(self, run_id, ticket):
        self._set_in_job(run_id, "ticket", ticket)

    def delete_job(self, run_id):
        self._change(f"delete from runmoat_private.jobs where {_OF_RUN}", run_id)

    def replace_files(self, run_id, content):
        self._change(f"update runmoat_private.files set content = %s where {_OF_RUN}", content, run_id)

    def make_files_executable(self, run_id):
        self._change(f"update runmoat_private.files set executable = true where {_OF_RUN}", run_id)

    def replace_limits(self, run_id, **limits):
        self._change("update runmoat_private.executions set limits = limits || %s where run_id = %s", limits, run_id)

    def replace_queued_isolation(self, run_id, isolation):
        self._change("update runmoat_private.queue set lane = %s where run_id = %s", isolation, run_id)

    def replace_labels(self, run_id, labels):
        self._change("update runmoat_private.runs set labels = %s where id = %s", labels, run_id)

    def replace_task(self, run_id, task):
        self._change("update runmoat_private.tasks set task = %s where run_id = %s", task, run_id)

    def give_to_another_principal(self, run_id):
        statement = """
            update runmoat_private.runs as r
               set principal_id = (select id from runmoat_private.principals where id <> r.principal_id limit 1)
             where id = %s"""
        self._change(statement, run_id)

    def hide_from_search_by_source(self, run_id):
        self._change("update runmoat_private.executions set source_sha256 = null where run_id = %s", run_id)

    def hide_from_search_by_principal(self, run_id):
        self._change("update runmoat_private.chains set owner_id = null where id = %s", run_id)

    # Tampering with what came of a run

    def replace_output(self, run_id, data, execution=1, attempt=1):
        """Replaces each stored piece of stdout."""
        statement = f"""
            update runmoat_private.output set data = %s where {_OF_EXECUTION} and attempt = %s and stream = 'stdout'"""
        self._change(statement, data, run_id, execution, attempt)

    def replace_shown_output(self, run_id, text):
        """Changes the text that views show, and leaves the bytes."""
        self._change(f"update runmoat_private.output set repaired = %s where {_OF_RUN}", text, run_id)

    def hide_stream(self, run_id, stream):
        self._rows("alter table runmoat_private.output drop constraint output_stream_check")
        self._change(f"update runmoat_private.output set stream = 'x' where stream = %s and {_OF_RUN}", stream, run_id)

    def _allow_output_of_no_attempt(self):
        self._rows("alter table runmoat_private.output drop constraint output_execution_id_attempt_fkey")

    def add_output_under_another_attempt(self, run_id, data):
        self._allow_output_of_no_attempt()
        statement = f"""
            insert into runmoat_private.output
            select execution_id, 2, number, stream, %s from runmoat_private.output where {_OF_RUN}"""
        self._change(statement, data, run_id)

    def move_output_to_a_second_execution(self, run_id):
        self._allow_output_of_no_attempt()
        copy = """
            insert into runmoat_private.executions
            select n.* from runmoat_private.executions as e,
                            jsonb_populate_record(e, jsonb_build_object('id', gen_random_uuid(), 'number', 2)) as n
             where e.run_id = %s
            returning id"""
        second = self._value(copy, run_id)
        self._change(f"update runmoat_private.output set execution_id = %s where {_OF_RUN}", second, run_id)

    def replace_changed_files(self, run_id, content):
        self._change(f"update runmoat_private.changes set content = %s where {_OF_RUN}", content, run_id)

    def rename_change(self, run_id, path, to):
        self._change(f"update runmoat_private.changes set path = %s where path = %s and {_OF_RUN}", to, path, run_id)

    def delete_change(self, run_id, path):
        self._change(f"delete from runmoat_private.changes where path = %s and {_OF_RUN}", path, run_id)

    def replace_exit_code(self, run_id, code, execution=1):
        statement = "update runmoat_private.executions set exit_code = %s where (run_id, number) = (%s, %s)"
        self._change(statement, code, run_id, execution)

    def replace_grade(self, run_id, passed):
        self._change("update runmoat_private.executions set passed = %s where run_id = %s", passed, run_id)

    def replace_status(self, run_id, status):
        self._change("update runmoat_private.runs set status = %s where id = %s", status, run_id)

    def show_execution_as_result(self, run_id, execution):
        statement = """
            update runmoat_private.runs as r set execution_id = e.id from runmoat_private.executions as e
             where e.run_id = r.id and (r.id, e.number) = (%s, %s)"""
        self._change(statement, run_id, execution)

    def replace_reply(self, run_id, step, reply):
        self._change(
            "update runmoat_private.steps set reply = %s where (run_id, number) = (%s, %s)", reply, run_id, step
        )

    def add_step(self, run_id, step):
        statement = """
            insert into runmoat_private.steps (run_id, number, kind, outcome, finished_at)
            values (%s, %s, 'plan', 'planned', now())"""
        self._change(statement, run_id, step)

    def delete_step(self, run_id, step):
        self._change("delete from runmoat_private.steps where (run_id, number) = (%s, %s)", run_id, step)

    def erase_without_an_event(self, run_id):
        self._change("update runmoat_private.runs set salt = null where id = %s", run_id)
        self.delete_job(run_id)

    def delete_run(self, run_id):
        """Deletes all of it but its chain of events."""
        for table in ("queue", "output", "changes", "files", "jobs", "attempts"):
            self._rows(f"delete from runmoat_private.{table} where {_OF_RUN}", run_id)
        self._rows("delete from runmoat_private.executions where run_id = %s", run_id)
        self._change("delete from runmoat_private.runs where id = %s", run_id)

    # Tampering with the audit log. Most of it needs disable_triggers first.

    def disable_triggers(self):
        for table in ("events", "chains", "leaves", "checkpoints", "policy_versions"):
            self._rows(f"alter table runmoat_private.{table} disable trigger user")

    def _set_in_event(self, chain_id, number, assignment, *params):
        statement = f"update runmoat_private.events as e set {assignment} where (chain_id, number) = (%s, %s)"
        self._change(statement, *params, chain_id, number)

    def replace_event_body(self, chain_id, number, body):
        self._set_in_event(chain_id, number, "body = %s", body)

    def edit_event_body(self, chain_id, number, old, new):
        self._set_in_event(chain_id, number, "body = replace(body, %s, %s)", old, new)

    def shift_event_time(self, chain_id, number, interval):
        self._set_in_event(chain_id, number, "at = at + %s::interval", interval)

    def swap_events(self, chain_id, first, second):
        for number, to in [(first, -first), (second, first), (-first, second)]:
            self._set_in_event(chain_id, number, "number = %s", to)

    def delete_event(self, chain_id, number):
        self._change("delete from runmoat_private.events where (chain_id, number) = (%s, %s)", chain_id, number)

    def forge_event(self, chain_id, number, kind):
        """Adds an event that is rightly linked to the one before it, and rightly hashed."""
        statement = """
            insert into runmoat_private.events
            select chain_id, number + 1, at, %s, actor, '{}', hash, hash from runmoat_private.events
             where (chain_id, number + 1) = (%s, %s)"""
        self._change(statement, kind, chain_id, number)
        self._set_in_event(chain_id, number, "hash = runmoat_private.event_hash(e)")

    def append_two_events_in_one_statement(self, chain_id):
        statement = """
            insert into runmoat_private.events (chain_id, kind, actor, body)
            select %s, 'x', 'x', '{}' from generate_series(1, 2)"""
        self._rows(statement, chain_id)

    def rehash_chain(self, chain_id):
        """Makes the links and hashes of the second event onwards agree with what those events now say."""
        link = """previous_hash = (select p.hash from runmoat_private.events as p
                                    where (p.chain_id, p.number) = (e.chain_id, e.number - 1))"""
        length = self._value("select max(number) from runmoat_private.events where chain_id = %s", chain_id)
        for number in range(2, length + 1):
            self._set_in_event(chain_id, number, link)
            self._set_in_event(chain_id, number, "hash = runmoat_private.event_hash(e)")

    def delete_chain_head(self, chain_id):
        """Deletes the record of the chain's length and last hash, and leaves its events."""
        self._change("delete from runmoat_private.chains where id = %s", chain_id)

    def delete_run_and_events(self, run_id):
        self.delete_run(run_id)
        self._change("delete from runmoat_private.events where chain_id = %s", run_id)
        self.delete_chain_head(run_id)

    def make_database_accept_any_hash(self):
        self._rows("""
            create or replace function runmoat_private.event_hash(p_event runmoat_private.events) returns bytea
            language sql return p_event.hash""")

    def delete_leaf(self, index):
        self._change("delete from runmoat_private.leaves where index = %s", index)

    def delete_tree(self):
        """Deletes every leaf and checkpoint."""
        self._change("delete from runmoat_private.leaves")
        self._change("delete from runmoat_private.checkpoints")

    def rebuild_tree(self):
        """What a thorough owner does after an edit: all is consistent again, but for what the notary signed."""
        events = self.sealed_events()
        leaves = [formats.leaf(event.hash) for event in events]
        self.delete_tree()
        for index, event in enumerate(events):
            # A leaf's row holds the root of each complete subtree that ends at that leaf.
            widths = [1 << level for level in range(20) if (index + 1) % (1 << level) == 0]
            nodes = b"".join(formats.root_of(leaves[index + 1 - width : index + 1]) for width in widths)
            statement = "insert into runmoat_private.leaves values (%s, %s, %s, %s)"
            self._change(statement, index, event.chain_id, event.number, nodes)
        self._change("""
            update runmoat_private.chains as c
               set (length, head) = (select number, hash from runmoat_private.events
                                      where chain_id = c.id order by number desc limit 1)""")

    def cut_tail_of_log(self):
        """Leaves no trace in the database of the run that was sealed last."""
        run_id = self.sealed_events()[-1].chain_id
        self.delete_run_and_events(run_id)
        self._change("delete from runmoat_private.leaves where chain_id = %s", run_id)
        self._change("delete from runmoat_private.checkpoints")

    def replace_epoch(self, epoch):
        self._change("update runmoat_private.log set epoch = %s", epoch)

    def replace_installation_id(self):
        self._change("update runmoat_private.log set installation = gen_random_uuid()")

    def edit_checkpoints(self, old, new):
        self._change("update runmoat_private.checkpoints set note = replace(note, %s, %s)", old, new)

    def edit_policy_versions(self, old, new):
        statement = """
            update runmoat_private.policy_versions
               set document = replace(document, %s, %s), rules = replace(document, %s, %s)::jsonb"""
        self._change(statement, old, new, old, new)

    def rename_principals(self, name):
        self._change("update runmoat_private.principals set name = %s", name)

    def add_row_policy(self):
        """The policy hides nothing, but a verifier cannot know that."""
        self._rows("create policy hide on runmoat_private.output as restrictive using (stream = 'stdout' or true)")

    def alter_row_policy(self):
        self._rows("alter policy readers on runmoat_private.tasks using (false)")

    # Large histories for benchmarks. These need a superuser, and leave settings changed on its connection.

    def copy_run(self, run_id, count):
        """Copies what the queue and the lists of runs read, without events. Submitting a million is too slow."""
        self._rows(_COPY_RUN.format(run=run_id, count=count))

    def copy_only_run_with_evidence(self, count):
        """The copies verify, and are yet to be sealed. They share the run's salt, and so its digests."""
        self._rows(_COPY_WITH_EVIDENCE.format(count=count))


_COPY_RUN = """
set session_replication_role = replica;  -- which skips the checks of foreign keys
create temp table ids as
select gen_random_uuid() as run, gen_random_uuid() as execution, n from generate_series(1, {count}) as n;
insert into runmoat_private.runs
select (jsonb_populate_record(r, jsonb_build_object('id', run, 'execution_id', execution, 'ordinal', r.ordinal + n,
                                                    'queued_at', r.queued_at + n * interval '1 us'))).*
  from runmoat_private.runs as r, ids where r.id = '{run}';
insert into runmoat_private.executions
select (jsonb_populate_record(e, jsonb_build_object('id', execution, 'run_id', run))).*
  from runmoat_private.executions as e, ids where e.run_id = '{run}';
insert into runmoat_private.jobs
select (jsonb_populate_record(j, jsonb_build_object('execution_id', execution, 'ticket', ''))).*
  from runmoat_private.jobs as j join runmoat_private.runs as r on r.execution_id = j.execution_id, ids
 where r.id = '{run}';
insert into runmoat_private.chains
select run, owner_id, length, head from runmoat_private.chains, ids where id = '{run}';
insert into runmoat_private.queue
select execution, run, principal_id, rank, ordinal + n, language, lane from runmoat_private.queue, ids
 where run_id = '{run}';
insert into runmoat_private.attempts
select gen_random_uuid(), execution, number, run, principal_id, worker_id, started_at - n * interval '1 us', finished_at
  from runmoat_private.attempts, ids where run_id = '{run}';
drop table ids;
"""

_COPY_WITH_EVIDENCE = """
set search_path = runmoat_private; set work_mem = '256MB'; set session_replication_role = replica;
create temp table copies as
select gen_random_uuid() as run, gen_random_uuid() as execution, r.id as old_run, r.execution_id as old_execution
  from runs as r, generate_series(1, {count});
insert into runs select n.* from runs as r, copies as c,
       jsonb_populate_record(r, jsonb_build_object('id', c.run, 'execution_id', c.execution)) as n;
insert into executions select n.* from executions as e, copies as c,
       jsonb_populate_record(e, jsonb_build_object('id', c.execution, 'run_id', c.run)) as n;
insert into jobs select n.* from jobs as j, copies as c,
       jsonb_populate_record(j, jsonb_build_object('execution_id', c.execution)) as n;
insert into output select c.execution, attempt, number, stream, data, repaired from output, copies as c;
alter table events disable trigger link, disable trigger move_heads;
do $$
declare
    v_originals events[] := array(select e from events as e
                                   where chain_id = (select old_run from copies limit 1) order by number);
    v_copy record; v_event events; v_hash bytea;
begin
    for v_copy in select * from copies loop
        v_hash := chain_origin();
        foreach v_event in array v_originals loop
            v_event.chain_id := v_copy.run;
            v_event.body := replace(v_event.body, v_copy.old_execution::text, v_copy.execution::text);
            v_event.previous_hash := v_hash;
            v_hash := event_hash(v_event);
            v_event.hash := v_hash;
            insert into events values (v_event.*);
        end loop;
        insert into chains select v_copy.run, owner_id, length, v_hash from chains where id = v_copy.old_run;
    end loop;
end $$;
alter table events enable always trigger link, enable always trigger move_heads;
insert into unsealed (chain_id, number) select run, n from copies, generate_series(1, 3) as n
"""
