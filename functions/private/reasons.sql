-- The reason that a run shows. For one that has not ended it is worked out when it is read, because what a run waits
-- for, such as a worker that has died, cannot write it down.

-- Null while a worker that can take the execution is running, and nothing holds the execution back.
create or replace function runmoat_private.why_queued(p_run runmoat_private.runs, p_lane text)
returns text language plpgsql stable as $$
declare
    v_cap int;
begin
    if not exists (select from runmoat_private.workers as w
                    where not w.settled and w.lease_expires_at > now() and p_run.language = any (w.languages)
                      and p_lane in ('container', w.isolation, w.id::text)
                      and not exists (select from runmoat_private.worker_orders as o where o.worker_id = w.id)) then
        return case when p_lane = 'gvisor'
                    then 'Waiting: its policy requires gVisor, and no worker that has it is running.'
                    else 'Waiting: no worker for this language is running.' end;
    end if;
    v_cap := (runmoat_private.rules_of(p_run) -> 'max_running')::int;
    if v_cap <= (select count(*) from runmoat_private.attempts as a
                  where a.principal_id = p_run.principal_id and a.finished_at is null) then
        return format('Waiting: its policy allows %s at once (max_running).', v_cap);
    end if;
    return null;
end;
$$;

-- Null while the execution's worker is being heard from. It renews its lease every second.
create or replace function runmoat_private.why_stalled(p_execution runmoat_private.executions)
returns text language plpgsql stable as $$
begin
    return (select 'Its worker has stopped answering. Unless that worker comes back, it will run again on another.'
              from runmoat_private.attempts as a join runmoat_private.workers as w on w.id = a.worker_id
             where (a.execution_id, a.number) = (p_execution.id, p_execution.attempt)
               and w.lease_expires_at - runmoat_private.lease() < now() - interval '5 s');
end;
$$;

-- The view of runs calls this with its reader's rights. It tells a caller nothing about a run but what the row that it
-- was given says, and why such a run would wait.
create or replace function runmoat_private.shown_reason(p_run runmoat_private.runs)
returns text language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_execution runmoat_private.executions;
begin
    if p_run.status not in ('queued', 'running') then
        return case when runmoat_private.shown_status(p_run) = p_run.status then p_run.reason end;
    end if;
    select e.* into v_execution from runmoat_private.executions as e
     where e.id = p_run.execution_id and e.finished_at is null;
    if v_execution.status = 'running' then
        return runmoat_private.why_stalled(v_execution);
    elsif v_execution.id is null and p_run.kind <> 'task' then
        return p_run.reason;
    elsif exists (select from runmoat_private.cancel_requests as c where c.run_id = p_run.id) then
        return 'Cancelled; waiting for a worker to record it.';
    elsif exists (select from runmoat_private.pause) then
        return 'Waiting: an administrator has paused all claims.';
    elsif v_execution.id is not null then
        return coalesce(runmoat_private.why_queued(p_run, v_execution.lane), p_run.reason);
    elsif not exists (select from runmoat_private.agents as a where a.seen_at > now() - runmoat_private.lease()) then
        return 'Waiting: no agent is running. "make up" or "runmoat agent" starts one.';
    end if;
    return case when p_run.status = 'queued' then 'Waiting for an agent to have room.' end;
end;
$$;
