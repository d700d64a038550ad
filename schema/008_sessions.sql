-- Signing in to the dashboard.

do $$
begin
    if to_regrole('runmoat_dashboard') is null then
        create role runmoat_dashboard nologin;
    end if;
end;
$$;
create schema runmoat_dashboard;
comment on schema runmoat_dashboard is 'The functions that dashboards call.';

-- Somebody whom an OIDC provider vouches for. Unless linked to a login's principal, it has one of its own.
create table runmoat_private.identities (
    id           uuid not null unique default gen_random_uuid(),
    issuer       text not null check (octet_length(issuer) between 1 and 1000),
    subject      text not null check (octet_length(subject) between 1 and 1000),
    principal_id uuid not null references runmoat_private.principals,
    linked       boolean not null,
    primary key (issuer, subject)
);
create index on runmoat_private.identities (principal_id);

-- The identity that opened a session. Changing whom it signs in as ends the session.
alter table runmoat_private.credentials add identity_id uuid;
create index on runmoat_private.credentials (identity_id) where identity_id is not null;

create table runmoat_private.sign_in_links (
    code_sha256  bytea primary key,
    principal_id uuid not null references runmoat_private.principals,
    expires_at   timestamptz not null
);
create index on runmoat_private.sign_in_links (principal_id);

-- Where the dashboard that started last is reached.
create table runmoat_private.dashboard (
    one boolean primary key default true check (one),
    url text not null
);

create type runmoat_private.session as (secret text, write_secret text, expires_at timestamptz);
