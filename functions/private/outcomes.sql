-- How an execution ends, or goes back to the queue. The caller holds its queue row or its attempt.

-- Queues the next waiting execution of a run whose last has ended. A run has only one in the queue or with a worker at
-- a time, so two workers never wait for the same run's rows.
create or replace function runmoat_private.queue_next_execution(p_ended runmoat_private.executions, p_actor text)
returns void language plpgsql as $$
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
    else
        perform runmoat_private.tell_kind(v_run, 'idle', p_actor);
    end if;
end;
$$;

-- The body of the event that ends an execution. verify_audit recomputes it.
create or replace function runmoat_private.describe_result(p_execution runmoat_private.executions, p_salt bytea)
returns table (body jsonb) language sql stable as $$
    select jsonb_strip_nulls(jsonb_build_object(
        'execution', p_execution.id, 'attempt', p_execution.attempt, 'status', p_execution.status,
        'exit_code', p_execution.exit_code, 'signal', p_execution.signal, 'passed', p_execution.passed,
        'wall_ms', p_execution.wall_ms, 'compile_ms', p_execution.compile_ms, 'cpu_ms', p_execution.cpu_ms,
        'peak_memory_bytes', p_execution.peak_memory_bytes, 'installed', p_execution.installed,
        'compiler_bytes', p_execution.compiler_bytes, 'reason_code', p_execution.reason_code,
        'reason', runmoat_private.salted_digest(p_salt, runmoat_private.utf8(p_execution.reason)),
        'digests', d.digests))
      from runmoat_private.result_digests(p_execution.id, p_execution.attempt, p_salt) as d
$$;

-- Ends each execution with the result at its place in p_results. Other rows are found by subqueries and not by joins,
-- whose cached plans could read a whole table that was small when they were made.
create or replace function runmoat_private.finish_executions(p_ids uuid[], p_results jsonb[], p_actor text)
returns void language plpgsql as $$
declare
    v_ended runmoat_private.executions[];
    v_run_ids uuid[];
    v_single_ids uuid[];
begin
    with ended as (
        update runmoat_private.executions as e
           set (status, reason, exit_code, signal, passed, wall_ms, compile_ms, cpu_ms, peak_memory_bytes, installed,
                compiler_bytes, reason_code, finished_at) = (
               select r.*, clock_timestamp() from jsonb_to_record(p_results[array_position(p_ids, e.id)]) as r (
                      status text, reason text, exit_code int, signal int, passed boolean, wall_ms int, compile_ms int,
                      cpu_ms int, peak_memory_bytes bigint, installed jsonb, compiler_bytes int, reason_code text))
         where e.id = any (p_ids)
        returning e)
    select array_agg(x.e), array_agg((x.e).run_id) into v_ended, v_run_ids from ended as x;
    with ended as (
        update runmoat_private.runs as r
           set (status, reason, reason_code, finished_at) = (
               select e.status, e.reason, e.reason_code, e.finished_at
                 from runmoat_private.executions as e where e.id = r.execution_id)
         where r.id = any (v_run_ids) and runmoat_private.is_single(r.kind)
        returning r.id)
    select coalesce(array_agg(x.id), '{}') into v_single_ids from ended as x;
    if cardinality(v_single_ids) < cardinality(v_run_ids) then
        perform runmoat_private.queue_next_execution(e, p_actor)
           from unnest(v_ended) as e where e.run_id <> all (v_single_ids);
    end if;
    insert into runmoat_private.endings
    select e.finished_at, e.status, runmoat_private.milliseconds(e.started_at - e.queued_at),
           runmoat_private.milliseconds(e.finished_at - e.started_at)
      from unnest(v_ended) as e;

    perform runmoat_private.append_event(c.run_id, 'run.cancel_requested', 'principal:' || c.principal_id, '{}')
       from (select distinct on (l.run_id) l.run_id, l.principal_id from runmoat_private.cancel_requests as l
              where l.run_id = any (v_single_ids) order by l.run_id, l.requested_at) as c;
    insert into runmoat_private.events (chain_id, kind, actor, body)
    select e.run_id, 'execution.finished', p_actor, d.body::text
      from unnest(v_ended) as e,
           lateral (select r.salt from runmoat_private.runs as r where r.id = e.run_id limit 1) as s,
           runmoat_private.describe_result(e, s.salt) as d;
end;
$$;

-- How long a worker keeps its attempts, or an agent its tasks, without being heard from.
create or replace function runmoat_private.lease()
returns interval language sql immutable
return interval '15 s';

-- Whether this attempt is the execution's third to be lost, after which it is not retried. One that a cleanly stopping
-- worker handed back does not count.
create or replace function runmoat_private.is_last_attempt(p_attempt runmoat_private.attempts)
returns boolean language sql stable
return not p_attempt.handed_back
   and (select count(*) from runmoat_private.attempts as a
         where a.execution_id = p_attempt.execution_id and not a.handed_back) >= 3;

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
       set status = case when runmoat_private.is_single(r.kind) then 'queued' else r.status end,
           reason = format('Waiting to run again: %s.', p_why)
     where r.id = p_attempt.run_id returning r.* into strict v_run;
    perform runmoat_private.append_event(p_attempt.run_id, 'attempt.lost', p_actor, jsonb_build_object(
        'execution', p_attempt.execution_id, 'attempt', p_attempt.number, 'worker', p_attempt.worker_id, 'why', p_why,
        'digests', d.digests))
       from runmoat_private.result_digests(p_attempt.execution_id, p_attempt.number, v_run.salt) as d;
    if not runmoat_private.is_last_attempt(p_attempt) then
        perform runmoat_private.enqueue(v_run, v_execution.priority, v_execution.lane);
    else
        perform runmoat_private.finish_executions(array[p_attempt.execution_id], array[jsonb_build_object(
            'status', 'sandbox_error', 'reason_code', 'attempts_lost',
            'reason', format('runmoat failed three times to run this; last, %s.', p_why))], p_actor);
    end if;
end;
$$;

create or replace function runmoat_private.finish_cancelled(p_ids uuid[], p_actor text)
returns void language plpgsql as $$
declare
    v_result constant jsonb :=
        '{"status": "cancelled", "reason_code": "cancelled", "reason": "Cancelled while it was queued."}'::jsonb;
begin
    if p_ids <> '{}' then
        perform runmoat_private.finish_executions(p_ids, array_fill(v_result, array[cardinality(p_ids)]), p_actor);
    end if;
end;
$$;

-- Ends the queued executions whose owners asked to cancel them, and deletes the requests of runs that have ended.
-- Returns true if there may be more to do.
create or replace function runmoat_private.apply_cancels(p_actor text)
returns boolean language plpgsql as $$
declare
    v_batch constant int := 200;
    v_request record;
    v_dequeued uuid[] := '{}'::uuid[];
    v_done tid[] := '{}'::tid[];
begin
    -- Suspending a principal cancels its runs, but not those of a transaction that was still open. Cancel them now.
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
         where r.finished_at is not null or (runmoat_private.is_single(r.kind) and r.status = 'queued')
         limit v_batch for no key update of c skip locked
    loop
        if v_request.status = 'queued' then
            delete from runmoat_private.queue as q
             where q.execution_id = (select l.execution_id from runmoat_private.queue as l
                                      where l.execution_id = v_request.execution_id for update skip locked);
            continue when not found;
            v_dequeued := v_dequeued || v_request.execution_id;
        end if;
        v_done := v_done || v_request.place;
    end loop;
    perform runmoat_private.finish_cancelled(v_dequeued, p_actor);
    delete from runmoat_private.cancel_requests as c where c.ctid = any (v_done);
    return cardinality(v_done) = v_batch;
end;
$$;
