-- runmoat's two uses of pgcrypto, bound to whichever schema has the extension.

do $$
declare
    v_schema text;
begin
    -- It goes where the application's own CREATE EXTENSION would have put it, so that both can use it.
    if not exists (select from pg_extension where extname = 'pgcrypto') then
        select n.nspname into v_schema from pg_namespace as n
         where n.nspname in ('public', 'runmoat') and has_schema_privilege(n.oid, 'usage')
         order by n.nspname = 'public' desc limit 1;
        execute format('create extension pgcrypto with schema %I', v_schema);
    end if;
    select e.extnamespace::regnamespace into v_schema from pg_extension as e where e.extname = 'pgcrypto';
    execute format('create or replace function runmoat_private.hmac_sha256(p_data bytea, p_key bytea) returns bytea
                    language sql immutable return %s.hmac(p_data, p_key, ''sha256''::text)', v_schema);
    execute format('create or replace function runmoat_private.random_bytes(p_count int) returns bytea
                    language sql return %s.gen_random_bytes(p_count)', v_schema);
end;
$$;
