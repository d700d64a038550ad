-- Roles, principals and policies.

create schema runmoat;
comment on schema runmoat is 'Runs untrusted code in single-use containers.';
create schema runmoat_worker;
comment on schema runmoat_worker is 'The functions that workers call.';

-- Roles belong to the cluster, so another database's installation may have made them already.
do $$
declare
    v_role text;
begin
    foreach v_role in array array['runmoat_user', 'runmoat_auditor', 'runmoat_admin', 'runmoat_worker'] loop
        if to_regrole(v_role) is null then
            execute format('create role %I nologin', v_role);
        end if;
    end loop;
end;
$$;

-- pgcrypto may already be in a schema of the owner's choosing. These two wrappers are bound to it when they are made.
create extension if not exists pgcrypto with schema runmoat_private;
do $$
declare
    v_schema text := (select extnamespace::regnamespace from pg_extension where extname = 'pgcrypto');
begin
    execute format('create function runmoat_private.hmac_sha256(p_data bytea, p_key bytea) returns bytea
                    language sql immutable return %s.hmac(p_data, p_key, ''sha256''::text)', v_schema);
    execute format('create function runmoat_private.random_bytes(p_count int) returns bytea
                    language sql return %s.gen_random_bytes(p_count)', v_schema);
end;
$$;

-- Filled by "runmoat migrate" from the definitions under sandbox/languages.
create table runmoat_private.languages (
    name       text primary key,
    aliases    text[] not null,
    extensions text[] not null,
    definition jsonb not null
);

-- Versions never change, so a run that names one keeps the policy that it started with.
create table runmoat_private.policy_versions (
    id         bigint generated always as identity primary key,
    name       text not null,
    rules      jsonb not null,  -- complete: defaults are filled in
    document   text not null,   -- the rules as the bytes that digest covers
    digest     bytea not null,
    created_at timestamptz not null default now()
);

create table runmoat_private.policies (
    name       text primary key,
    version_id bigint not null references runmoat_private.policy_versions
);

create table runmoat_private.principals (
    id         uuid primary key default gen_random_uuid(),
    name       text not null,
    policy     text not null default 'default' references runmoat_private.policies,
    created_at timestamptz not null default now()
);

-- A login is known by its OID, so a role that is dropped and made again is somebody new. A regrole is dumped by
-- name, which carries live roles across a restore. A dropped role's OID is dumped as a number that another cluster
-- may give to anyone, so outside the cluster that issued it an OID counts only together with its name.
create table runmoat_private.logins (
    role         regrole not null,
    role_name    text not null,
    cluster_id   bigint not null,
    principal_id uuid not null references runmoat_private.principals deferrable initially deferred,
    primary key (role, role_name)
);
create index on runmoat_private.logins (principal_id);
