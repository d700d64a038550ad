-- Fewer rows and checks for each run, and indexes for the queries that users repeat. 015_content.sql says what
-- "_retired" means.

-- An attempt has a row only until it ends. The audit log has the history.
alter table runmoat_private.attempts rename to attempts_retired;
alter index runmoat_private.attempts_pkey rename to attempts_retired_pkey;
create table runmoat_private.attempts (
    id           uuid primary key,
    execution_id uuid not null,
    run_id       uuid not null,
    principal_id uuid not null,
    worker_id    uuid not null,
    started_at   timestamptz not null,
    execution    int not null,  -- the execution's number
    number       int not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
create index attempts_by_worker on runmoat_private.attempts (worker_id, started_at);
create index attempts_by_principal on runmoat_private.attempts (principal_id);
insert into runmoat_private.attempts
select a.id, e.id, a.run_id, a.principal_id, a.worker_id, e.started_at, e.number, a.number
  from runmoat_private.attempts_retired as a join runmoat_private.executions as e on e.id = a.execution_id
 where a.finished_at is null;
-- That time is a little earlier than the attempt's own was, and heartbeats look no further back than this.
update runmoat_private.workers as w
   set open_since = least(w.open_since, (select min(a.started_at) from runmoat_private.attempts as a
                                          where a.worker_id = w.id))
 where not w.settled;

-- When each principal was last served. A claim only inserts here, so that workers share no row; heartbeats delete all
-- but each principal's latest.
create table runmoat_private.turns (
    principal_id uuid not null,
    at           timestamptz not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
create index on runmoat_private.turns (principal_id, at);
alter table runmoat_private.turns replica identity full;
insert into runmoat_private.turns select principal_id, max(started_at) from runmoat_private.attempts_retired group by 1;

-- A worker claims only while the schema is the one that it registered with, since it may not understand newer jobs.
alter table runmoat_private.workers add schema_version int not null default 0;

-- A chain's head is its last event, and its owner is its first event's actor.
alter table runmoat_private.chains rename to chains_retired;
drop trigger if exists move_heads on runmoat_private.events;

-- The end of a body that many events share, such as the host, image and limits of every start on one worker.
create table runmoat_private.shared_members (
    id   int generated always as identity primary key,
    text text not null
);
create index on runmoat_private.shared_members using hash (text);
alter table runmoat_private.events add shared_id int;

-- The chains that are not runs', by the run that they mention, if any.
create index actions_by_run on runmoat_private.events (substring(body from '"run": "([-0-9a-f]{36})"'))
    where number = 1 and not starts_with(kind, 'run.');

-- Each of these cost every submit a query, and the first two a lock on a row that all of a principal's submits share.
-- Nothing deletes the rows that they point to, and the verifier checks them.
alter table runmoat_private.runs drop constraint runs_principal_id_fkey, drop constraint runs_policy_version_id_fkey;
alter table runmoat_private.executions drop constraint executions_run_id_fkey;

-- PostgreSQL parses a table's checks again for each statement, which was a twentieth of a submit. The verifier holds
-- these columns to the events.
alter table runmoat_private.runs
    drop constraint runs_kind_check, drop constraint runs_check, drop constraint runs_check1;

-- A recorded refusal keeps its key, to be joined on, but does not use it up: a null is never a duplicate.
drop index runmoat_private.runs_by_key, runmoat_private.runs_principal_id_idempotency_key_idx;
create unique index runs_by_key on runmoat_private.runs (idempotency_key, principal_id, nullif(admitted, false))
    where idempotency_key is not null;

-- Labels are indexed under their principal's id, so that a search never reads another's entries.
create index runs_by_labels on runmoat_private.runs
    using gin (jsonb_set('{}', array[principal_id::text], labels) jsonb_path_ops) with (fastupdate = off)
    where labels <> '{}';

-- Every submit reads a row of each, which would otherwise be stored compressed.
alter table runmoat_private.languages set (toast_tuple_target = 8160);
alter table runmoat_private.policy_versions set (toast_tuple_target = 8160);

-- The rules that go in a ticket, as the JSON text that is signed. The table refuses updates, so it is rewritten.
alter table runmoat_private.policy_versions add limits text;
alter table runmoat_private.policy_versions
    alter limits type text using jsonb_build_object(
        'timeout_ms', rules -> 'timeout_ms', 'compile_timeout_ms', rules -> 'compile_timeout_ms',
        'memory_mb', rules -> 'memory_mb', 'compile_memory_mb', rules -> 'compile_memory_mb',
        'cpu_millicores', rules -> 'cpu_millicores', 'processes', rules -> 'processes',
        'open_files', rules -> 'open_files', 'workspace_mb', rules -> 'workspace_mb', 'tmp_mb', rules -> 'tmp_mb',
        'file_mb', rules -> 'file_mb', 'output_bytes', rules -> 'output_bytes', 'files_bytes', rules -> 'files_bytes',
        'files_count', rules -> 'files_count')::text,
    alter limits set not null;

-- These times are those of the events that record them.
alter table runmoat_private.policy_versions alter created_at set default clock_timestamp();
alter table runmoat_private.principals alter created_at set default clock_timestamp();
alter table runmoat_private.credentials alter created_at set default clock_timestamp();
alter table runmoat_private.pause alter paused_at set default clock_timestamp();
alter table runmoat_private.holds alter held_at set default clock_timestamp();
