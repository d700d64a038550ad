-- Runs, their content, and the queue.
-- Lock order: queue or attempts (always SKIP LOCKED unless it is the worker's own attempt), executions, runs, chains.

create domain runmoat_private.status as text check (value in (
    'queued', 'running', 'succeeded', 'failed', 'compile_error', 'timed_out', 'out_of_memory', 'output_limit',
    'cancelled', 'refused', 'sandbox_error', 'awaiting_approval', 'needs_human'));

create type runmoat_private.file as (path text, content bytea, executable boolean);

-- The arguments of runmoat.submit.
create type runmoat_private.request as (
    language text, source text, stdin text, stdin_raw bytea, args text[], timeout interval, memory_mb int,
    profile text, mode text, expected_stdout text, files jsonb, files_from uuid, entry text, packages text[],
    labels jsonb, priority int, idempotency_key text
);

-- Why a request is not admitted. It is a value, so that the caller can choose to raise or to record it.
create type runmoat_private.refusal as (code text, message text, hint text);

create table runmoat_private.runs (
    id                uuid primary key,
    kind              text not null check (kind in ('program', 'delegated', 'task')),
    principal_id      uuid not null references runmoat_private.principals,
    policy_version_id bigint not null references runmoat_private.policy_versions,
    language          text,
    status            runmoat_private.status not null,
    reason            text,
    labels            jsonb not null,
    idempotency_key   text,
    request_digest    bytea,
    admitted          boolean not null,
    ordinal           bigint not null,  -- about how many of its principal's runs have been admitted, with it
    salt              bytea not null,
    execution_id      uuid,  -- the one in hand, or else the last; once a task has ended, its best
    queued_at         timestamptz not null,
    started_at        timestamptz,
    finished_at       timestamptz,
    check ((finished_at is null) = (status in ('queued', 'running', 'awaiting_approval'))),
    check ((idempotency_key is null) = (request_digest is null))
) with (fillfactor = 80);
create index on runmoat_private.runs (principal_id, queued_at);
create index on runmoat_private.runs (queued_at);
-- A recorded refusal keeps its key, to be joined on, but does not use it up.
create unique index runs_by_key on runmoat_private.runs (principal_id, idempotency_key)
    where admitted and idempotency_key is not null;
create index on runmoat_private.runs (principal_id, idempotency_key)
    where not admitted and idempotency_key is not null;

create table runmoat_private.executions (
    id                uuid primary key,
    run_id            uuid not null references runmoat_private.runs,
    number            int not null,  -- from 1. A run's executions take place one at a time, in this order
    status            runmoat_private.status not null default 'queued',
    reason            text,
    priority          int not null,
    limits            jsonb not null,
    lane              text not null,  -- see the queue
    source_sha256     bytea,
    attempt           int not null default 0,  -- the number of the latest
    exit_code         int,
    signal            int,
    passed            boolean,
    wall_ms           int,
    compile_ms        int,
    cpu_ms            int,
    peak_memory_bytes bigint,
    queued_at         timestamptz not null,
    started_at        timestamptz,
    finished_at       timestamptz,
    check ((finished_at is null) = (status in ('queued', 'running')))
) with (fillfactor = 80);
create unique index on runmoat_private.executions (run_id, number);

-- What an execution runs. With its files, this is what the ticket's digest covers.
create table runmoat_private.jobs (
    execution_id    uuid primary key references runmoat_private.executions,
    language        text not null,
    mode            text not null,
    profile         text not null,
    entry           text,
    source          text,  -- written at entry, unless a file holds that path's exact bytes
    stdin           bytea not null,
    args            text[] not null,
    expected_stdout text,
    packages        text[] not null,
    ticket          text not null
);

create table runmoat_private.files (
    execution_id uuid not null references runmoat_private.executions,
    path         text collate "C" not null,
    content      bytea not null,
    executable   boolean not null,
    primary key (execution_id, path)
);

create table runmoat_private.changes (
    execution_id uuid not null references runmoat_private.executions,
    path         text collate "C" not null,
    change       text not null check (change in ('added', 'modified', 'deleted', 'refused')),
    content      bytea check ((content is not null) = (change in ('added', 'modified'))),
    executable   boolean not null,
    reason       text check ((reason is not null) = (change = 'refused')),
    primary key (execution_id, path)
);

-- Narrow, and apart from history, so that a claim costs the same however much has run.
create table runmoat_private.queue (
    execution_id uuid primary key,
    run_id       uuid not null,
    principal_id uuid not null,
    rank         bigint not null,  -- minus the priority, so that one row comparison gives a place in the order
    ordinal      bigint not null,  -- the run's
    language     text not null,
    lane         text not null  -- who may take it: 'container' is any worker; or 'gvisor'; or one worker's id
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
create index on runmoat_private.queue (lane, principal_id, rank, ordinal);
create index on runmoat_private.queue (principal_id, ordinal);

-- Users only insert here, and nothing is unique, so an open transaction that cancelled a run blocks nobody.
create table runmoat_private.cancel_requests (
    run_id       uuid not null,
    principal_id uuid not null,
    only_close   boolean not null default false,  -- a delegated run ends as its last execution did
    requested_at timestamptz not null default clock_timestamp()
);
create index on runmoat_private.cancel_requests (run_id);

create table runmoat_private.workers (
    id               uuid primary key,
    login            name not null,
    host             text not null,
    pid              int not null,
    version          text not null,
    engine           text not null,
    isolation        text not null check (isolation in ('container', 'gvisor')),
    image            text not null,
    languages        text[] not null,
    slots            int not null check (slots > 0),
    ceilings         jsonb not null,
    decoys           jsonb not null,  -- what the canary's probes aim at on its host
    started_at       timestamptz not null default now(),
    lease_expires_at timestamptz not null,
    stopped_at       timestamptz,
    open_since       timestamptz not null default now(),  -- none of its unfinished attempts began earlier
    settled          boolean not null default false,      -- it is gone, and has no attempt left to give up
    counters         jsonb not null default '{}'
) with (fillfactor = 50);
create index on runmoat_private.workers (id) where not settled;

create table runmoat_private.attempts (
    id           uuid primary key default gen_random_uuid(),
    execution_id uuid not null references runmoat_private.executions,
    number       int not null,
    run_id       uuid not null,
    principal_id uuid not null,
    worker_id    uuid not null references runmoat_private.workers,
    started_at   timestamptz not null default clock_timestamp(),
    finished_at  timestamptz,
    lost         boolean not null default false,
    unique (execution_id, number)
);
create index on runmoat_private.attempts (principal_id, started_at);
-- Only a query that names a principal meets the second condition. Without it, the planner may scan this whole index to
-- find a worker's attempts, since it is nearly empty until an old snapshot keeps finished ones in it.
create index on runmoat_private.attempts (principal_id) where finished_at is null and principal_id is not null;
create index on runmoat_private.attempts (worker_id, started_at) where finished_at is null;

create table runmoat_private.output (
    execution_id uuid not null,
    attempt      int not null,
    number       int not null,
    stream       text not null check (stream in ('stdout', 'stderr')),
    data         bytea not null,
    repaired     text,  -- only where data is not this chunk's text as it stands
    stored_at    timestamptz not null default clock_timestamp(),
    primary key (execution_id, attempt, number),
    foreign key (execution_id, attempt) references runmoat_private.attempts (execution_id, number)
);
-- Compressing output would cost more time than storing it.
alter table runmoat_private.output alter data set storage external, alter repaired set storage external;

-- The newest key signs. Older ones still verify the tickets of queued executions.
create table runmoat_private.ticket_keys (
    id         int generated always as identity primary key,
    secret     bytea not null default runmoat_private.random_bytes(32) check (length(secret) >= 32),
    created_at timestamptz not null default now()
);
insert into runmoat_private.ticket_keys default values;
