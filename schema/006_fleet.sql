-- Orders to workers, and what the canary found.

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
