-- Delegated runs, as their owners see them.

create or replace function runmoat.delegate(
    languages text[] default null, max_executions int default null, labels jsonb default null,
    out run_id uuid, out token text, out expires_at timestamptz, tenant text default null)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run runmoat_private.runs := runmoat_private.new_open_run('delegated', languages, max_executions, labels, tenant);
begin
    v_run.status := 'running';
    v_run.started_at := v_run.queued_at;
    perform runmoat_private.store_open_run(v_run, languages, max_executions, true, '{}');
    select v_run.id, t.token, t.expires_at into run_id, token, expires_at from runmoat_private.mint_token(v_run) as t;
end;
$$;
comment on function runmoat.delegate is 'Opens a run for an outside agent, and returns the token that it is to hold.';

create or replace function runmoat_private.find_delegated(p_run_id uuid)
returns runmoat_private.runs language plpgsql as $$
declare
    v_run runmoat_private.runs := runmoat_private.find_run(p_run_id, p_auditors_too => false);
begin
    perform runmoat_private.acting_principal();
    if v_run.kind <> 'delegated' then
        raise exception 'run % is not a delegated one', p_run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'not_delegated',
                  hint = 'Use runmoat.cancel to stop it.';
    end if;
    return v_run;
end;
$$;

create or replace function runmoat.renew_token(inout run_id uuid, out token text, out expires_at timestamptz)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run runmoat_private.runs := runmoat_private.find_delegated(run_id);
begin
    if exists (select from runmoat_private.cancel_requests as c where c.run_id = v_run.id)
       or not exists (select from runmoat_private.tokens as t where t.run_id = v_run.id and t.expires_at > now()) then
        raise exception 'run % has been closed, or has expired', run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'run_closed', hint = 'Open another.';
    end if;
    select t.token, t.expires_at into token, expires_at from runmoat_private.mint_token(v_run) as t;
    perform runmoat_private.record_action('token.renewed', jsonb_build_object('run', run_id));
end;
$$;
comment on function runmoat.renew_token is 'A new token for an open delegated run. The budgets stay as they are.';

create or replace function runmoat.close(run_id uuid)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run runmoat_private.runs := runmoat_private.find_run(run_id, p_auditors_too => false);
begin
    perform runmoat_private.acting_principal();
    if v_run.session_id is not null then
        raise exception 'run % is a cell, not a session', run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'part_of_session',
                  hint = format('Its session is %s.', v_run.session_id);
    elsif v_run.kind <> 'session' then
        perform runmoat_private.find_delegated(run_id);
    end if;
    if v_run.finished_at is not null then
        return false;
    end if;
    insert into runmoat_private.cancel_requests (run_id, principal_id, only_close)
    select v_run.id, v_run.principal_id, true
     where not exists (select from runmoat_private.cancel_requests as c where c.run_id = v_run.id);
    perform pg_notify('runmoat_cancel', '');
    return true;
end;
$$;
comment on function runmoat.close is 'Ends a session; or a delegated run and its tokens, with the status of its last execution.';
