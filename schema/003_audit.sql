-- The audit log. docs/formats.md gives the bytes that each hash covers; functions/guards.sql has the triggers.

-- One chain per run, with the run's id, so that writers share no lock. Any other event is a chain of its own.
create table runmoat_private.chains (
    id       uuid primary key,
    owner_id uuid,  -- the principal that may read it
    length   int not null,
    head     bytea not null
) with (fillfactor = 80);
create index on runmoat_private.chains (owner_id);

create table runmoat_private.events (
    chain_id      uuid not null,
    number        int not null,
    at            timestamptz not null,
    kind          text not null,
    actor         text not null,
    body          text not null,  -- JSON, kept as text because these very bytes are hashed
    previous_hash bytea not null,
    hash          bytea not null,
    primary key (chain_id, number)
);
