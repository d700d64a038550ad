-- Tokens that end with their key, attempts that a clean stop hands back, and living in an application's database.

-- The key or sign-in with which the token was made; null if a database login made it. Those that are in use get it
-- from the event that opened their run.
alter table runmoat_private.tokens add credential_id uuid;
update runmoat_private.tokens as t
   set credential_id = substring(e.body::jsonb ->> 'login' from '^(?:key|session):([-0-9a-f]{36})$')::uuid
  from runmoat_private.events as e join runmoat_private.runs as r on r.id = e.chain_id
 where (e.chain_id, e.number) = (t.run_id, 1) and r.kind = 'delegated';

-- A key that was made in an OIDC identity's sign-in ends when that identity is unlinked.
update runmoat_private.credentials as k set identity_id = s.identity_id
  from runmoat_private.events as e, runmoat_private.credentials as s
 where exists (select from runmoat_private.identities)
   and case when e.kind = 'key.created' then e.body::jsonb ->> 'key' end = k.id::text
   and case when e.kind = 'key.created' then e.body::jsonb ->> 'login' end = 'session:' || s.id;

-- Its worker stopped cleanly, so it does not count as one of our failures.
alter table runmoat_private.attempts add handed_back boolean not null default false;

-- The health check adds rows here, to learn whether the database's disk has room. With this fillfactor a few rows take
-- several new pages.
create unlogged table runmoat_private.health_checks (
    checked_at timestamptz not null
) with (fillfactor = 10, autovacuum_enabled = false);

-- Once a database has a publication for all tables, a table with no primary key refuses deletes unless it has this.
alter table runmoat_private.cancel_requests replica identity full;
alter table runmoat_private.endings replica identity full;
alter table runmoat_private.worker_orders replica identity full;
alter table runmoat_private.canary_results replica identity full;
alter table runmoat_private.decisions replica identity full;
alter table runmoat_private.health_checks replica identity full;

-- pgcrypto can be installed only once in a database, and in runmoat_private the application cannot use it. Only a
-- superuser may move it, so it is dropped, and functions/private/pgcrypto.sql installs it again where it belongs.
do $$
begin
    if exists (select from pg_extension where extname = 'pgcrypto' and extnamespace = 'runmoat_private'::regnamespace)
    then
        create or replace function runmoat_private.hmac_sha256(p_data bytea, p_key bytea)
        returns bytea language sql immutable return null::bytea;
        create or replace function runmoat_private.random_bytes(p_count int)
        returns bytea language sql return null::bytea;
        drop extension pgcrypto;
    end if;
exception when dependent_objects_still_exist then
    null;  -- the application has built on it where it is
end;
$$;
