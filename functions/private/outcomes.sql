-- How an execution ends, or goes back to the queue. The caller holds its queue row or its attempt.

-- A run has one execution in the queue or with a worker at a time, so no two workers ever wait for one run's rows.
create or replace function runmoat_private.queue_next_execution(p_ended runmoat_private.executions)
returns runmoat_private.runs language plpgsql as $$
declare
    v_run runmoat_private.runs;
    v_next record;
begin
    select r.* into strict v_run from runmoat_private.runs as r where r.id = p_ended.run_id for no key update;
    select e.id, e.priority, e.lane, j.language into v_next
      from runmoat_private.executions as e join runmoat_private.jobs as j on j.execution_id = e.id
     where e.run_id = p_ended.run_id and e.number = p_ended.number + 1;
    if found then
        update runmoat_private.runs as r set execution_id = v_next.id, language = v_next.language
         where r.id = p_ended.run_id returning r.* into v_run;
        perform runmoat_private.enqueue(v_run, v_next.priority, v_next.lane);
    elsif v_run.kind = 'task' then
        perform runmoat_private.schedule_task(v_run);
    end if;
    return v_run;
end;
$$;

create or replace function runmoat_private.finish_execution(p_execution_id uuid, p_actor text, p_result jsonb)
returns void language plpgsql as $$
declare
    v_execution runmoat_private.executions;
    v_run runmoat_private.runs;
    v_canceller uuid;
begin
    update runmoat_private.executions as e
       set (status, reason, exit_code, signal, passed, wall_ms, compile_ms, cpu_ms, peak_memory_bytes, installed,
            compiler_bytes, finished_at) = (
           select r.status, r.reason, r.exit_code, r.signal, r.passed, r.wall_ms, r.compile_ms, r.cpu_ms,
                  r.peak_memory_bytes, r.installed, r.compiler_bytes, clock_timestamp()
             from jsonb_to_record(p_result) as r (
                  status text, reason text, exit_code int, signal int, passed boolean, wall_ms int, compile_ms int,
                  cpu_ms int, peak_memory_bytes bigint, installed jsonb, compiler_bytes int))
     where e.id = p_execution_id
    returning e.* into strict v_execution;
    update runmoat_private.runs as r
       set status = v_execution.status, reason = v_execution.reason, finished_at = v_execution.finished_at
     where r.id = v_execution.run_id and r.kind = 'program'
    returning r.* into v_run;
    if not found then
        v_run := runmoat_private.queue_next_execution(v_execution);
    end if;
    insert into runmoat_private.endings
    values (v_execution.finished_at, v_execution.status,
            runmoat_private.milliseconds(v_execution.started_at - v_execution.queued_at),
            runmoat_private.milliseconds(v_execution.finished_at - v_execution.started_at));

    select c.principal_id into v_canceller from runmoat_private.cancel_requests as c
     where c.run_id = v_execution.run_id and v_run.kind = 'program' order by c.requested_at limit 1;
    if found then
        perform runmoat_private.append_event(v_execution.run_id, 'run.cancel_requested',
                                             'principal:' || v_canceller, '{}');
    end if;
    perform runmoat_private.append_event(
        v_execution.run_id, 'execution.finished', p_actor,
        runmoat_private.describe_result(v_execution, v_run.salt));
end;
$$;

-- The body of the event that ends an execution. verify_audit recomputes it.
create or replace function runmoat_private.describe_result(p_execution runmoat_private.executions, p_salt bytea)
returns jsonb language plpgsql stable as $$
begin
    return jsonb_strip_nulls(jsonb_build_object(
        'execution', p_execution.id, 'attempt', p_execution.attempt, 'status', p_execution.status,
        'exit_code', p_execution.exit_code, 'signal', p_execution.signal, 'passed', p_execution.passed,
        'wall_ms', p_execution.wall_ms, 'compile_ms', p_execution.compile_ms, 'cpu_ms', p_execution.cpu_ms,
        'peak_memory_bytes', p_execution.peak_memory_bytes, 'installed', p_execution.installed,
        'compiler_bytes', p_execution.compiler_bytes,
        'reason', runmoat_private.salted_digest(p_salt, runmoat_private.utf8(p_execution.reason)),
        'digests', runmoat_private.result_digests(p_execution.id, p_execution.attempt, p_salt)));
end;
$$;

-- Only our own failures are retried, and only twice.
create or replace function runmoat_private.is_last(p_attempt runmoat_private.attempts)
returns boolean language sql immutable
return p_attempt.number >= 3;

create or replace function runmoat_private.lose_attempt(p_attempt runmoat_private.attempts, p_actor text, p_why text)
returns void language plpgsql as $$
declare
    v_run runmoat_private.runs;
    v_execution runmoat_private.executions;
begin
    update runmoat_private.attempts as a set finished_at = clock_timestamp(), lost = true where a.id = p_attempt.id;
    update runmoat_private.executions as e set status = 'queued'
     where e.id = p_attempt.execution_id returning e.* into strict v_execution;
    update runmoat_private.runs as r
       set status = case when r.kind = 'program' then 'queued' else r.status end,
           reason = format('Waiting to run again: %s.', p_why)
     where r.id = p_attempt.run_id returning r.* into strict v_run;
    perform runmoat_private.append_event(p_attempt.run_id, 'attempt.lost', p_actor, jsonb_build_object(
        'execution', p_attempt.execution_id, 'attempt', p_attempt.number, 'worker', p_attempt.worker_id, 'why', p_why,
        'digests', runmoat_private.result_digests(p_attempt.execution_id, p_attempt.number, v_run.salt)));
    if not runmoat_private.is_last(p_attempt) then
        perform runmoat_private.enqueue(v_run, v_execution.priority, v_execution.lane);
    else
        perform runmoat_private.finish_execution(p_attempt.execution_id, p_actor, jsonb_build_object(
            'status', 'sandbox_error', 'reason', format('runmoat failed three times to run this; last, %s.', p_why)));
    end if;
end;
$$;

create or replace function runmoat_private.finish_cancelled(p_execution_id uuid, p_actor text)
returns void language sql as $$
    select runmoat_private.finish_execution(p_execution_id, p_actor,
                                            '{"status": "cancelled", "reason": "Cancelled while it was queued."}')
$$;

-- Ends queued executions whose owners asked for that, and forgets requests that are spent. True if there may be more.
create or replace function runmoat_private.apply_cancels(p_actor text)
returns boolean language plpgsql as $$
declare
    v_batch constant int := 200;
    v_request record;
    v_count int := 0;
begin
    -- A suspension cannot see the submits of a transaction that was still open.
    insert into runmoat_private.cancel_requests (run_id, principal_id)
    select q.run_id, p.suspended_by
      from runmoat_private.principals as p,
           lateral (select l.* from runmoat_private.queue as l
                     where l.principal_id = p.id order by l.ordinal limit v_batch) as q
     where p.suspended_at is not null
       and not exists (select from runmoat_private.cancel_requests as c where c.run_id = q.run_id)
     limit v_batch;

    for v_request in
        select c.ctid as place, r.execution_id, r.status
          from runmoat_private.cancel_requests as c join runmoat_private.runs as r on r.id = c.run_id
         where r.finished_at is not null or (r.kind = 'program' and r.status = 'queued')
         limit v_batch for no key update of c skip locked
    loop
        if v_request.status = 'queued' then
            delete from runmoat_private.queue as q
             where q.execution_id = (select l.execution_id from runmoat_private.queue as l
                                      where l.execution_id = v_request.execution_id for update skip locked);
            continue when not found;
            perform runmoat_private.finish_cancelled(v_request.execution_id, p_actor);
        end if;
        delete from runmoat_private.cancel_requests as c where c.ctid = v_request.place;
        v_count := v_count + 1;
    end loop;
    return v_count = v_batch;
end;
$$;
