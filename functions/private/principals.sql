-- Who is acting. Always by session_user, which SET ROLE and settings do not change.

create or replace function runmoat_private.principal_of(p_role_name text)
returns uuid language plpgsql stable as $$
begin
    return (select l.principal_id
              from runmoat_private.logins as l
             where l.role = to_regrole(quote_ident(p_role_name))
               and (l.role_name = p_role_name or l.cluster_id = (select system_identifier from pg_control_system()))
             order by l.role_name = p_role_name desc
             limit 1);
end;
$$;

create or replace function runmoat_private.is_suspended(p_principal_id uuid)
returns boolean language plpgsql stable as $$
begin
    return exists (select from runmoat_private.principals as p
                    where p.id = p_principal_id and p.suspended_at is not null);
end;
$$;

-- Null until the caller has first acted, and while it is suspended.
create or replace function runmoat_private.caller()
returns uuid language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_id uuid := runmoat_private.principal_of(session_user);
begin
    return case when not runmoat_private.is_suspended(v_id) then v_id end;
end;
$$;

create or replace function runmoat_private.caller_has(p_role name)
returns boolean language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    return pg_has_role(session_user, p_role, 'member')
       and not runmoat_private.is_suspended(runmoat_private.principal_of(session_user));
end;
$$;

create or replace function runmoat_private.ensure_principal(p_role_name text)
returns uuid language plpgsql as $$
declare
    v_id uuid := runmoat_private.principal_of(p_role_name);
begin
    if v_id is not null then
        return v_id;
    end if;
    insert into runmoat_private.logins (role, role_name, cluster_id, principal_id)
    select to_regrole(quote_ident(p_role_name)), p_role_name, system_identifier, gen_random_uuid()
      from pg_control_system()
    on conflict do nothing
    returning principal_id into v_id;
    if v_id is null then  -- another session was first
        return runmoat_private.principal_of(p_role_name);
    end if;
    insert into runmoat_private.principals (id, name) values (v_id, p_role_name);
    insert into runmoat_private.claim_locks values (v_id);
    perform runmoat_private.begin_chain(gen_random_uuid(), v_id, 'principal.created',
                                        jsonb_build_object('principal', v_id, 'name', p_role_name));
    return v_id;
end;
$$;

-- The caller, about to do something.
create or replace function runmoat_private.acting_principal()
returns uuid language plpgsql as $$
declare
    v_id uuid := runmoat_private.ensure_principal(session_user);
begin
    if runmoat_private.is_suspended(v_id) then
        raise exception 'your principal is suspended'
            using errcode = 'insufficient_privilege', hint = 'An administrator can reinstate it.';
    end if;
    return v_id;
end;
$$;

-- Records something that the caller did outside any run. Always true, to end a condition with.
create or replace function runmoat_private.record_action(p_kind text, p_body jsonb)
returns boolean language plpgsql as $$
begin
    perform runmoat_private.begin_chain(
        gen_random_uuid(), runmoat_private.acting_principal(), p_kind,
        p_body || jsonb_build_object('login', session_user, 'client', host(inet_client_addr())));
    return true;
end;
$$;

-- The run, if the caller owns it or, with p_auditors_too, reads all. Another's run and no run look the same.
create or replace function runmoat_private.find_run(p_run_id uuid, p_auditors_too boolean default true)
returns runmoat_private.runs language plpgsql stable as $$
declare
    v_run runmoat_private.runs;
begin
    select r.* into v_run from runmoat_private.runs as r where r.id = p_run_id;
    if v_run.principal_id = runmoat_private.caller()
       or (found and p_auditors_too and runmoat_private.caller_has('runmoat_auditor')) then
        return v_run;
    end if;
    raise exception 'you have no run with id %', coalesce(p_run_id::text, 'null')
        using errcode = 'no_data_found', hint = 'Your runs are in runmoat.runs, once their submit has committed.';
end;
$$;
