-- Taking executions from the queue.

-- Removes up to p_count of one principal's executions from the queue, starting at its head, and moves the head past
-- them. Those whose owner has asked to cancel come back apart from the wanted ones.
create or replace function runmoat_private.dequeue(
    inout head runmoat_private.queue_head, p_languages text[], p_count int, out wanted uuid[], out cancelled uuid[])
language plpgsql set enable_sort = off as $$
declare
    v_row record;
    v_from constant runmoat_private.queue_head := head;
begin
    wanted := '{}'::uuid[];
    cancelled := '{}'::uuid[];
    for v_row in
        with next as materialized (
            select q.ctid as place from runmoat_private.queue as q
             where q.lane = v_from.lane and q.principal_id = v_from.principal_id
               and (q.rank, q.ordinal) >= (v_from.rank, v_from.ordinal) and q.language = any (p_languages)
             order by q.rank, q.ordinal
             limit p_count for no key update skip locked)
        delete from runmoat_private.queue as q where q.ctid = any (array(select place from next))
        returning q.execution_id, q.rank, q.ordinal,
                  exists (select from runmoat_private.cancel_requests as c where c.run_id = q.run_id) as is_cancelled
    loop
        if (v_row.rank, v_row.ordinal) > (head.rank, head.ordinal) then
            head.rank := v_row.rank;
            head.ordinal := v_row.ordinal;
        end if;
        if v_row.is_cancelled then
            cancelled := cancelled || v_row.execution_id;
        else
            wanted := wanted || v_row.execution_id;
        end if;
    end loop;
end;
$$;

-- Opens an attempt for each execution and writes its start to the audit log. The worker sees the jobs only after that
-- has committed, so no code runs unrecorded. An execution whose status is not "queued" is skipped: its row in the queue
-- was stale.
create or replace function runmoat_private.start_attempts(p_execution_ids uuid[], p_worker runmoat_private.workers)
returns table (attempt_id uuid, execution_id uuid, run_id uuid, ticket text, salt bytea, job bytea)
language plpgsql as $$
begin
    return query
    with begun as (
        update runmoat_private.executions as e
           set status = 'running', attempt = e.attempt + 1, started_at = clock_timestamp()
         where e.id = any (p_execution_ids) and e.status = 'queued'
        returning e.id, e.run_id, e.attempt, e.started_at, e.limits
    ), running as (
        update runmoat_private.runs as r
           set status = 'running', reason = null, started_at = coalesce(r.started_at, b.started_at)
          from begun as b where r.id = b.run_id
        returning b.*, r.principal_id, r.salt, r.ordinal, gen_random_uuid() as new_id
    ), opened as (
        insert into runmoat_private.attempts (id, execution_id, number, run_id, principal_id, worker_id)
        select r.new_id, r.id, r.attempt, r.run_id, r.principal_id, p_worker.id from running as r
    ), recorded as (
        insert into runmoat_private.events (chain_id, kind, actor, body)
        select r.run_id, 'execution.started', 'worker:' || p_worker.id, jsonb_build_object(
                   'execution', r.id, 'attempt', r.attempt, 'host', p_worker.host, 'engine', p_worker.engine,
                   'image', p_worker.image,
                   'limits', (select jsonb_object_agg(l.key, least(l.value, p_worker.ceilings -> l.key))
                                from jsonb_each(r.limits) as l))::text
          from running as r
    )
    select r.new_id, r.id, r.run_id, j.ticket, r.salt,
           runmoat_private.job_bytes(j, exists (select from runmoat_private.files as f where f.execution_id = r.id))
      from running as r left join runmoat_private.jobs as j on j.execution_id = r.id
     order by array_position(p_execution_ids, r.id);
end;
$$;

-- Gives the worker up to p_count executions, in equal shares among the waiting principals. key_id is the id of the
-- newest ticket key, so that the worker knows when to fetch the keys again.
create or replace function runmoat_worker.claim(p_worker_id uuid, p_count int)
returns table (attempt_id uuid, execution_id uuid, run_id uuid, ticket text, salt bytea, job bytea, key_id int)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    v_worker runmoat_private.workers := runmoat_private.find_worker(p_worker_id);
    v_left int := least(p_count, v_worker.slots);
    v_cancels_left int := 20;  -- heartbeats do the bulk of them
    v_mark runmoat_private.bookmark;
    v_done runmoat_private.queue_head[];
    v_share int;
    v_taken record;
begin
    if v_worker.lease_expires_at <= clock_timestamp() or exists (select from runmoat_private.pause)
       or exists (select from runmoat_private.worker_orders as o where o.worker_id = p_worker_id) then
        return;
    end if;
    v_mark := runmoat_private.find_queue_heads(runmoat_private.lanes_of(v_worker));
    while v_left > 0 and cardinality(v_mark.heads) > 0 loop
        v_share := runmoat_private.allowance((v_mark.heads[1]).principal_id,
                                             (v_left - 1) / cardinality(v_mark.heads) + 1);
        v_taken := runmoat_private.dequeue(v_mark.heads[1], v_worker.languages, v_share);
        if v_taken.wanted <> '{}' then
            return query select s.*, (select max(k.id) from runmoat_private.ticket_keys as k)
                           from runmoat_private.start_attempts(v_taken.wanted, v_worker) as s;
            v_left := v_left - cardinality(v_taken.wanted);
        end if;
        if v_taken.cancelled <> '{}' then
            perform runmoat_private.finish_cancelled(array_agg(e.id), 'worker:' || p_worker_id)
               from runmoat_private.executions as e where e.id = any (v_taken.cancelled) and e.status = 'queued';
            v_cancels_left := v_cancels_left - cardinality(v_taken.cancelled);
        end if;
        if v_share > 0 and cardinality(v_taken.wanted || v_taken.cancelled) = v_share
           and (v_taken.cancelled = '{}' or v_cancels_left > 0) then
            v_mark.heads := v_mark.heads[2:] || v_taken.head;
        else
            v_mark.heads := v_mark.heads[2:];
            v_done := v_done || v_taken.head;
        end if;
    end loop;
    v_mark.heads := v_mark.heads || v_done;
    perform runmoat_private.save_bookmark(v_mark);
end;
$$;
