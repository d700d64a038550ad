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
    issuer       text not null,
    subject      text not null,
    principal_id uuid not null references runmoat_private.principals,
    linked       boolean not null,
    primary key (issuer, subject)
);
create index on runmoat_private.identities (principal_id);

create table runmoat_private.sign_in_links (
    code_sha256  bytea primary key,
    principal_id uuid not null references runmoat_private.principals,
    expires_at   timestamptz not null
);

-- Where the dashboard that started last is reached.
create table runmoat_private.dashboard (
    one boolean primary key default true check (one),
    url text not null
);

create type runmoat_private.session as (secret text, write_secret text, expires_at timestamptz);
