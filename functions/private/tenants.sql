-- Tenants: a principal's own end users. A tenant is only a name that runs and keys have, and needs no setting up.

-- Stands for a run that has no tenant. It sorts after every tenant's id.
create or replace function runmoat_private.no_tenant()
returns uuid language sql immutable
return 'ffffffff-ffff-ffff-ffff-ffffffffffff'::uuid;

-- What the queue and workers know a tenant by.
create or replace function runmoat_private.tenant_id(p_principal_id uuid, p_tenant text)
returns uuid language sql stable
return coalesce(encode(substr(sha256(uuid_send(p_principal_id) || runmoat_private.utf8(p_tenant)), 1, 16), 'hex')::uuid,
                runmoat_private.no_tenant());

-- The tenant of the key that the transaction has presented; null for any other caller. It does not ask whether the key
-- still works: one that is revoked in the middle of a request must not come to stand for its whole principal.
create or replace function runmoat_private.caller_tenant()
returns text language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_secret constant text := current_setting('runmoat.secret', true);
begin
    if v_secret <> '' then
        return (select c.tenant from runmoat_private.credentials as c
                 where c.secret_sha256 = sha256(runmoat_private.utf8(v_secret)));
    end if;
    return null;
end;
$$;

-- Whether something of this tenant's is within the reach of a caller that is limited to p_callers, or is not limited.
create or replace function runmoat_private.in_reach(p_tenant text, p_callers text)
returns boolean language sql immutable
return p_callers is null or coalesce(p_tenant = p_callers, false);

create or replace function runmoat_private.refuse_tenant_key(p_action text)
returns void language plpgsql stable as $$
begin
    if runmoat_private.caller_tenant() is not null then
        raise exception 'a tenant''s key cannot %', p_action
            using errcode = 'insufficient_privilege', constraint = 'tenant_key',
                  hint = 'Use the application''s own login or key.';
    end if;
end;
$$;

-- p_asked is the tenant that a request names, and p_tenant the one that it gets: its key's or its session's comes first.
create or replace function runmoat_private.check_tenant(p_asked text, p_tenant text)
returns runmoat_private.refusal language sql stable
return case when p_tenant = '' or octet_length(p_tenant) > 255 or p_tenant ~ '[\u0001-\u001f\u007f-\u009f]'
                then runmoat_private.invalid('bad_tenant', 'tenant must be 1 to 255 bytes long, with no control character',
                                             'Pass null for none.')
            when p_asked is not null and p_asked is distinct from p_tenant then runmoat_private.forbidden(
                'wrong_tenant', format('this key or session is not for the tenant %s', runmoat_private.quoted(p_asked)),
                'Leave tenant out.') end;

-- A run that the caller may build on. It has no id unless it is the principal's, and within the caller's reach.
create or replace function runmoat_private.own_run(p_principal_id uuid, p_run_id uuid)
returns runmoat_private.runs language plpgsql stable as $$
declare
    v_run runmoat_private.runs;
begin
    select r.* into v_run from runmoat_private.runs as r where r.id = p_run_id;
    return case when v_run.principal_id = p_principal_id
                     and runmoat_private.in_reach(v_run.tenant, runmoat_private.caller_tenant()) then v_run end;
end;
$$;
