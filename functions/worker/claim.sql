-- Taking executions from the queue.

-- The lanes of the queue that a worker takes from.
create or replace function runmoat_private.lanes_of(p_worker runmoat_private.workers)
returns text[] language sql immutable
return array['container', p_worker.id::text] || case when p_worker.isolation = 'gvisor' then array['gvisor'] end;

-- The principals whose queued work may run, fewest running first, then longest since served. One index probe each.
create or replace function runmoat_private.waiting_principals(p_lanes text[])
returns uuid[] language plpgsql stable set enable_sort = off as $$
begin
    return array(
        with recursive waiting (lane, id) as (
            select l, (select q.principal_id from runmoat_private.queue as q
                        where q.lane = l order by q.principal_id limit 1)
              from unnest(p_lanes) as l
            union all
            select w.lane, (select q.principal_id from runmoat_private.queue as q
                             where q.lane = w.lane and q.principal_id > w.id order by q.principal_id limit 1)
              from waiting as w where w.id is not null)
        select w.id from (select distinct id from waiting) as w
         where w.id is not null and not runmoat_private.is_suspended(w.id)
           and not exists (select from runmoat_private.pause)
         order by (select count(*) from runmoat_private.attempts as a
                    where a.principal_id = w.id and a.finished_at is null),
                  (select a.started_at from runmoat_private.attempts as a
                    where a.principal_id = w.id order by a.started_at desc limit 1) nulls first);
end;
$$;

-- Removes a principal's next execution from the queue. Null if it has none that this worker can run.
create or replace function runmoat_private.dequeue(p_principal_id uuid, p_lanes text[], p_languages text[])
returns uuid language plpgsql set enable_sort = off as $$
declare
    v_execution_id uuid;
begin
    with next as materialized (
        select head.execution_id
          from unnest(p_lanes) as l,
               lateral (select q.execution_id, q.priority, q.ordinal from runmoat_private.queue as q
                         where q.lane = l and q.principal_id = p_principal_id and q.language = any (p_languages)
                         order by q.priority desc, q.ordinal
                         limit 1 for no key update skip locked) as head
         order by head.priority desc, head.ordinal limit 1)
    delete from runmoat_private.queue as q where q.execution_id = (select execution_id from next)
    returning q.execution_id into v_execution_id;
    return v_execution_id;
end;
$$;

-- Opens an attempt and puts its start on record. The worker sees the job only once that has committed.
create or replace function runmoat_private.start_attempt(p_execution_id uuid, p_worker runmoat_private.workers)
returns table (attempt_id uuid, execution_id uuid, run_id uuid, ticket text, salt bytea, job bytea)
language plpgsql as $$
declare
    v_execution runmoat_private.executions;
    v_principal_id uuid;
begin
    update runmoat_private.executions as e
       set status = 'running', attempt = e.attempt + 1, started_at = clock_timestamp()
     where e.id = p_execution_id and e.status = 'queued'
    returning e.* into v_execution;
    if not found then
        return;  -- a stray queue row
    end if;
    update runmoat_private.runs as r
       set status = 'running', reason = null, started_at = coalesce(r.started_at, v_execution.started_at)
     where r.id = v_execution.run_id
    returning r.principal_id, r.salt into strict v_principal_id, salt;
    insert into runmoat_private.attempts (execution_id, number, run_id, principal_id, worker_id)
    values (p_execution_id, v_execution.attempt, v_execution.run_id, v_principal_id, p_worker.id)
    returning id into attempt_id;

    perform runmoat_private.append_event(
        v_execution.run_id, 'execution.started', 'worker:' || p_worker.id, jsonb_build_object(
            'execution', p_execution_id, 'attempt', v_execution.attempt, 'host', p_worker.host,
            'engine', p_worker.engine, 'image', p_worker.image,
            'limits', (select jsonb_object_agg(l.key, least(l.value, p_worker.ceilings -> l.key))
                         from jsonb_each(v_execution.limits) as l)));
    execution_id := p_execution_id;
    run_id := v_execution.run_id;
    select j.ticket, runmoat_private.job_bytes(j) into ticket, job
      from runmoat_private.jobs as j where j.execution_id = p_execution_id;
    return next;
end;
$$;

-- Deals up to p_count executions to the worker, one to each waiting principal in turn. key_id is the newest ticket
-- key, so that the worker knows when to fetch the keys again.
create or replace function runmoat_worker.claim(p_worker_id uuid, p_count int)
returns table (attempt_id uuid, execution_id uuid, run_id uuid, ticket text, salt bytea, job bytea, key_id int)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set enable_bitmapscan = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
    v_worker runmoat_private.workers := runmoat_private.find_worker(p_worker_id);
    v_lanes text[] := runmoat_private.lanes_of(v_worker);
    v_turns uuid[] := runmoat_private.waiting_principals(v_lanes);
    v_left int := least(p_count, v_worker.slots);
    v_cancels_left int := 20;  -- heartbeats do the bulk of them
    v_execution_id uuid;
begin
    if exists (select from runmoat_private.worker_orders as o where o.worker_id = p_worker_id) then
        return;
    end if;
    while v_left > 0 and cardinality(v_turns) > 0 and v_worker.lease_expires_at > clock_timestamp() loop
        v_execution_id := runmoat_private.dequeue(v_turns[1], v_lanes, v_worker.languages);
        if exists (select from runmoat_private.executions as e
                     join runmoat_private.cancel_requests as c on c.run_id = e.run_id
                    where e.id = v_execution_id and e.status = 'queued') then
            perform runmoat_private.finish_cancelled(v_execution_id, 'worker:' || p_worker_id);
            v_cancels_left := v_cancels_left - 1;
            if v_cancels_left > 0 then
                v_turns := v_turns || v_turns[1];
            end if;
        elsif v_execution_id is not null then
            return query select s.*, (select max(k.id) from runmoat_private.ticket_keys as k)
                           from runmoat_private.start_attempt(v_execution_id, v_worker) as s;
            v_left := v_left - 1;
            v_turns := v_turns || v_turns[1];
        end if;
        v_turns := v_turns[2:];
    end loop;
end;
$$;
