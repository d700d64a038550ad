-- Runs that have several executions. Whoever writes to one first locks its row in runs.

-- A run of the caller's, checked but not yet stored. Its kind fills in the rest, and passes it to store_open_run.
create or replace function runmoat_private.new_open_run(
    p_kind text, p_languages text[], p_max_executions int, p_labels jsonb, p_tenant text)
returns runmoat_private.runs language plpgsql as $$
declare
    v_principal_id constant uuid := runmoat_private.acting_principal();
    v_policy constant runmoat_private.policy_versions := runmoat_private.policy_of(v_principal_id);
    v_run runmoat_private.runs;
begin
    v_run := runmoat_private.new_run(v_principal_id, v_policy.id, null, coalesce(p_labels, '{}'), p_tenant);
    perform runmoat_private.raise_refusal(coalesce(
        runmoat_private.check_labels(v_run.labels),
        runmoat_private.check_tenant(p_tenant, v_run.tenant),
        runmoat_private.check_queue(v_run, v_policy.rules),
        runmoat_private.check_grant(p_languages, p_max_executions, v_policy.rules)));
    v_run.kind := p_kind;
    v_run.execution_id := null;
    return v_run;
end;
$$;

-- Stores an open run and begins its audit chain. Null for the languages or the executions means all that the policy
-- allows. p_details go into the run's first event.
create or replace function runmoat_private.store_open_run(
    p_run runmoat_private.runs, p_languages text[], p_max_executions int, p_tokens_handed_out boolean, p_details jsonb)
returns void language plpgsql as $$
declare
    v_policy constant runmoat_private.policy_versions :=
        (select v from runmoat_private.policy_versions as v where v.id = p_run.policy_version_id);
    v_allowed runmoat_private.open_runs;
begin
    insert into runmoat_private.runs values (p_run.*);
    insert into runmoat_private.open_runs (run_id, languages, max_executions, tokens_handed_out)
    values (p_run.id,
            array(select l.name from runmoat_private.languages as l
                   where v_policy.rules -> 'languages' ?| array['all', l.name]
                     and (p_languages is null
                          or l.name in (select (runmoat_private.find_language(n)).name from unnest(p_languages) as n))
                   order by l.name),
            coalesce(p_max_executions, (v_policy.rules -> 'max_executions')::int), p_tokens_handed_out)
    returning * into v_allowed;
    perform runmoat_private.begin_run_chain(p_run, v_policy, 'run.opened', runmoat_private.members_of(
        p_details || jsonb_build_object('languages', v_allowed.languages, 'max_executions', v_allowed.max_executions)));
end;
$$;

create or replace function runmoat_private.rules_of(p_run runmoat_private.runs)
returns jsonb language sql stable
return (select v.rules from runmoat_private.policy_versions as v where v.id = p_run.policy_version_id);

-- The executions and the time that the run has left. One that has not ended is charged all that it may take.
create or replace function runmoat_private.budget(p_run runmoat_private.runs, out executions int, out run_ms bigint)
language plpgsql stable as $$
begin
    select coalesce((select o.max_executions from runmoat_private.open_runs as o where o.run_id = p_run.id)
                    - count(*), 0),
           greatest(0, (runmoat_private.rules_of(p_run) -> 'max_run_ms')::bigint
                       - coalesce(sum(case when e.finished_at is null
                                           then coalesce(e.own_limits -> 'max_run_ms',
                                                         runmoat_private.limits_of(e) -> 'timeout_ms')::bigint
                                           else coalesce(e.wall_ms, 0) + coalesce(e.compile_ms, 0) end), 0))
      into executions, run_ms
      from runmoat_private.executions as e where e.run_id = p_run.id;
end;
$$;

-- Ends an open run. Its result is p_execution_id, unless its kind picks another. None of its executions may be
-- unfinished.
create or replace function runmoat_private.close_run(
    p_run runmoat_private.runs, p_actor text, p_status text, p_reason_code text, p_reason text, p_execution_id uuid)
returns void language plpgsql as $$
declare
    v_run runmoat_private.runs;
begin
    perform runmoat_private.tell_kind(p_run, 'closing', p_actor);
    delete from runmoat_private.open_runs as o where o.run_id = p_run.id;
    delete from runmoat_private.tokens as t where t.run_id = p_run.id;
    update runmoat_private.runs as r
       set status = p_status, reason_code = p_reason_code, reason = p_reason, finished_at = clock_timestamp(),
           execution_id = runmoat_private.ask_hook(p_run.kind, 'result', p_execution_id, p_run)
     where r.id = p_run.id returning r.* into v_run;
    perform runmoat_private.append_event(p_run.id, 'run.finished', p_actor, jsonb_strip_nulls(jsonb_build_object(
        'status', p_status, 'execution', v_run.execution_id, 'reason_code', p_reason_code,
        'reason', runmoat_private.salted_digest(p_run.salt, runmoat_private.utf8(p_reason)))), v_run.finished_at);
    perform runmoat_private.note_ended(array[p_run.id]);
end;
$$;

-- Cancels the run's executions that are queued. False if one is with a worker, or is being claimed.
create or replace function runmoat_private.cancel_waiting(p_run_id uuid, p_actor text)
returns boolean language plpgsql as $$
declare
    v_execution_id uuid;
begin
    loop
        select e.id into v_execution_id from runmoat_private.executions as e
         where e.run_id = p_run_id and e.finished_at is null order by e.number limit 1;
        exit when not found;
        delete from runmoat_private.queue as q
         where q.execution_id = (select l.execution_id from runmoat_private.queue as l
                                  where l.execution_id = v_execution_id for update skip locked);
        if not found then
            return false;
        end if;
        perform runmoat_private.finish_cancelled(array[v_execution_id], p_actor);
    end loop;
    return true;
end;
$$;

-- Ends the runs that their owners have cancelled or closed, and those whose handed-out tokens have all expired.
create or replace function runmoat_private.settle_open_runs(p_actor text)
returns void language plpgsql as $$
declare
    v_run runmoat_private.runs;
    v_request runmoat_private.cancel_requests;
    v_last runmoat_private.executions;
begin
    for v_run in
        select r.* from runmoat_private.runs as r
         where r.id = any (array(
                   select o.run_id from runmoat_private.open_runs as o
                    where exists (select from runmoat_private.cancel_requests as c where c.run_id = o.run_id)
                       or (o.tokens_handed_out and not exists (select from runmoat_private.tokens as t
                                                                where t.run_id = o.run_id and t.expires_at > now()))))
         limit 200 for no key update of r skip locked
    loop
        select c.* into v_request from runmoat_private.cancel_requests as c
         where c.run_id = v_run.id order by c.requested_at limit 1;
        continue when v_run.finished_at is not null
                   or (found and not runmoat_private.cancel_waiting(v_run.id, p_actor));
        select e.* into v_last from runmoat_private.executions as e
         where e.run_id = v_run.id order by e.number desc limit 1;
        continue when v_last.status in ('queued', 'running');
        if v_request.run_id is not null then
            perform runmoat_private.append_event(
                v_run.id, case when v_request.only_close then 'run.close_requested' else 'run.cancel_requested' end,
                'principal:' || v_request.principal_id, '{}');
        end if;
        perform runmoat_private.close_run(
            v_run, p_actor, case when v_request.only_close is not false then coalesce(v_last.status, 'cancelled')
                                 else 'cancelled' end,
            case when v_request.only_close then 'closed' when not v_request.only_close then 'cancelled'
                 else 'token_expired' end,
            concat_ws(' ', case when v_request.only_close then 'Its owner closed it.'
                                when not v_request.only_close then 'It was cancelled.'
                                else 'Its token expired.' end, v_last.reason),
            v_last.id);
        perform pg_notify('runmoat_output', '');
    end loop;
end;
$$;
