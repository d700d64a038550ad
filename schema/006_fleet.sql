-- Many workers: claims, orders, what the canary found, and counts for metrics.

do $$
begin
    if to_regrole('runmoat_monitor') is null then
        create role runmoat_monitor nologin;
    end if;
end;
$$;

-- A place in one principal's part of one lane of the queue.
create type runmoat_private.turn as (principal_id uuid, lane text, rank bigint, ordinal bigint);

-- What a worker's session remembers between claims; functions/worker/turns.sql says why.
create type runmoat_private.bookmark as (
    slow_looks int, cheapest interval, look_at timestamptz, turns runmoat_private.turn[]);

-- Only claims lock these rows, to count a principal's running executions exactly.
create table runmoat_private.claim_locks (
    principal_id uuid primary key
);

-- A row for each execution that ends, until a heartbeat adds it to activity. So those that finish share no row.
create table runmoat_private.endings (
    at      timestamptz not null,
    status  text not null,
    wait_ms bigint,
    run_ms  bigint
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- Counts by the minute, kept for 31 days. The minute -infinity has the totals.
create table runmoat_private.activity (
    minute timestamptz not null,
    name   text not null,
    label  text not null,
    value  bigint not null,
    primary key (minute, name, label)
) with (fillfactor = 50);

create table runmoat_private.tally (
    one     boolean primary key default true check (one),
    done_at timestamptz not null default now()
) with (fillfactor = 10);
insert into runmoat_private.tally default values;

-- Only inserted, so that an administrator's open transaction holds no row that a worker needs.
create table runmoat_private.worker_orders (
    worker_id  uuid not null,
    kind       text not null check (kind in ('quarantine', 'drain')),
    ordered_at timestamptz not null default clock_timestamp()
);
create index on runmoat_private.worker_orders (worker_id, kind);

create table runmoat_private.canary_results (
    worker_id  uuid not null,
    outcome    text not null check (outcome in ('held', 'inconclusive', 'breached')),
    findings   jsonb not null,
    checked_at timestamptz not null default clock_timestamp()
);
create index on runmoat_private.canary_results (checked_at);
