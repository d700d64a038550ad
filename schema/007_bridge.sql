-- Credentials, tokens and the HTTP API.

do $$
begin
    if to_regrole('runmoat_bridge') is null then
        create role runmoat_bridge nologin;
    end if;
end;
$$;
create schema runmoat_bridge;
comment on schema runmoat_bridge is 'The functions that bridges call.';
create schema runmoat_api;
comment on schema runmoat_api is 'The routes of the HTTP API. Only the schema''s owner can call them directly.';

-- A secret has 256 random bits, so its plain SHA-256 is as good as any slower hash.
create table runmoat_private.credentials (
    id            uuid primary key default gen_random_uuid(),
    kind          text not null check (kind in ('key', 'session')),
    principal_id  uuid not null references runmoat_private.principals,
    parent_id     uuid references runmoat_private.credentials,  -- the key that made it, and whose revocation ends it
    name          text not null,
    secret_sha256 bytea not null unique,
    write_sha256  bytea check ((write_sha256 is null) = (kind = 'key')),  -- a session's second secret
    created_at    timestamptz not null default now(),
    expires_at    timestamptz not null,
    revoked_at    timestamptz
);
create index on runmoat_private.credentials (principal_id);
create index on runmoat_private.credentials (parent_id) where parent_id is not null;

-- A run that may have more executions: what its tokens allow.
create table runmoat_private.open_runs (
    run_id         uuid primary key references runmoat_private.runs,
    languages      text[] not null,
    max_executions int not null check (max_executions > 0)
);

-- Only inserted, so that a renewal left uncommitted stalls nobody. A delegated run closes when its last one expires.
create table runmoat_private.tokens (
    id         uuid primary key default gen_random_uuid(),
    run_id     uuid not null,
    expires_at timestamptz not null
);
create index on runmoat_private.tokens (run_id, expires_at);

create table runmoat_private.token_keys (like runmoat_private.ticket_keys including all);
insert into runmoat_private.token_keys default values;

-- An answer to a request. One with wait_for is not final: ask again with resume once that run or execution has ended,
-- or after after_ms. Its body, if it has one, is an event to pass on meanwhile.
create type runmoat_api.response as (
    status int, headers jsonb, body bytea, wait_for uuid, after_ms int, resume jsonb);

-- How far a viewer has read a run.
create type runmoat_api.cursor as (execution int, attempt int, chunk int, step int);
