-- The Merkle log, its checkpoints, and what an administrator can do in an incident.

do $$
begin
    if to_regrole('runmoat_notary') is null then
        create role runmoat_notary nologin;
    end if;
end;
$$;
create schema runmoat_notary;
comment on schema runmoat_notary is 'The functions that notaries call.';

-- Every event waits here until it is sealed. A cursor over the events would miss those that commit late.
create table runmoat_private.unsealed (
    id       bigint generated always as identity primary key,
    chain_id uuid not null,
    number   int not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
insert into runmoat_private.unsealed (chain_id, number)
select chain_id, number from runmoat_private.events order by at, number;

-- nodes holds the hash of each perfect subtree that ends at this leaf: the leaf's own, then of 2 leaves, of 4, ...
create table runmoat_private.leaves (
    index    bigint primary key,
    chain_id uuid not null,
    number   int not null,
    nodes    bytea not null,
    unique (chain_id, number)
);

create table runmoat_private.checkpoints (
    epoch     int not null,
    size      bigint not null,
    note      text not null,
    signed_at timestamptz not null default clock_timestamp(),
    primary key (epoch, size)
);

-- One row. Only notaries write it, and locking it is what keeps two of them from sealing at once.
create table runmoat_private.log (
    one          boolean primary key default true check (one),
    installation uuid not null default gen_random_uuid(),
    epoch        int not null default 1,
    public_key   text
);
insert into runmoat_private.log default values;

-- What notaries last said of their two duties.
create table runmoat_private.duties (
    name      text primary key check (name in ('seal', 'anchor')),
    tried_at  timestamptz,
    done_at   timestamptz,
    done_size bigint,
    problem   text
) with (fillfactor = 10);
insert into runmoat_private.duties (name) values ('seal'), ('anchor');

-- While it has a row, nothing is claimed.
create table runmoat_private.pause (
    one       boolean primary key default true check (one),
    paused_at timestamptz not null default now()
);

create table runmoat_private.holds (
    run_id  uuid primary key references runmoat_private.runs,
    held_at timestamptz not null default now()
);

alter table runmoat_private.principals add suspended_at timestamptz, add suspended_by uuid;
create index on runmoat_private.principals (id) where suspended_at is not null;

-- An erased run has no salt.
alter table runmoat_private.runs alter salt drop not null;
create index on runmoat_private.runs (policy_version_id, queued_at) where salt is not null;
