-- The cells that wait in the queue. Each session's are in the order of their rank, which is their time.

-- The sessions that have any, found with one probe of the index for each.
create or replace function runmoat_private.sessions_with_cells()
returns uuid[] language plpgsql stable as $$
declare
    v_ids uuid[] := '{}'::uuid[];
    v_id uuid := '00000000-0000-0000-0000-000000000000'::uuid;
begin
    loop
        select q.session_id into v_id from runmoat_private.queue as q
         where q.session_id > v_id order by q.session_id, q.rank limit 1;
        exit when not found;
        v_ids := v_ids || v_id;
    end loop;
    return v_ids;
end;
$$;

-- A queue head for each of the worker's sessions that has a cell waiting and none running. Its lane is the session's id.
create or replace function runmoat_private.cell_heads(p_worker_id uuid)
returns runmoat_private.queue_head[] language plpgsql stable as $$
begin
    return array(
        select (a.principal_id, s.id::text, 0::bigint, 0::bigint, a.tenant_id)::runmoat_private.queue_head
          from unnest(runmoat_private.sessions_with_cells()) as s (id),
               lateral (select l.principal_id, l.tenant_id from runmoat_private.attempts as l where l.session_id = s.id
                         group by 1, 2 having bool_and(l.run_id = s.id and l.worker_id = p_worker_id)) as a
         where not exists (select from runmoat_private.cancel_requests as c where c.run_id = s.id offset 0));
end;
$$;

-- Removes a session's first cell from the queue, as runmoat_private.dequeue does other runs. It never passes one over.
create or replace function runmoat_private.dequeue_cell(
    p_head runmoat_private.queue_head, out head runmoat_private.queue_head, out wanted uuid[], out cancelled uuid[])
language plpgsql as $$
declare
    v_session_id constant uuid := p_head.lane::uuid;
    v_row record;
begin
    delete from runmoat_private.queue as q
     where q.execution_id = (
               select l.execution_id from runmoat_private.queue as l
                where l.execution_id = (select f.execution_id from runmoat_private.queue as f
                                         where f.session_id = v_session_id order by f.rank limit 1)
                  for no key update skip locked)
    returning q.execution_id,
              exists (select from runmoat_private.cancel_requests as c where c.run_id = q.run_id) as is_cancelled
         into v_row;
    head := p_head;
    wanted := case when not v_row.is_cancelled then array[v_row.execution_id] else '{}' end;
    cancelled := case when v_row.is_cancelled then array[v_row.execution_id] else '{}' end;
end;
$$;

-- The image that a running session was started with. Its worker may have moved on to another.
create or replace function runmoat_private.session_image(p_session_id uuid)
returns text language plpgsql stable as $$
begin
    return (select e.body::jsonb ->> 'image' from runmoat_private.whole_events as e
             where (e.chain_id, e.number, e.kind) = (p_session_id, 2, 'execution.started'));
end;
$$;

-- The number of the latest cell whose result came from the session's sandbox. If the worker knows of a later one, the
-- database has lost it, and the worker ends the session: so no cell runs twice, even after a failover that loses commits.
create or replace function runmoat_private.last_cell_run(p_session_id uuid)
returns int language plpgsql stable as $$
begin
    return (select r.cell from runmoat_private.runs as r
             where r.session_id = p_session_id and r.cell is not null
               and (select e.isolation from runmoat_private.executions as e where e.id = r.execution_id) is not null
             order by r.cell desc limit 1);
end;
$$;

-- Records the packages that a session was opened with, which would otherwise be known only once it has ended.
create or replace function runmoat_private.record_installed(
    p_attempt runmoat_private.attempts, p_installed jsonb, p_actor text)
returns void language plpgsql as $$
begin
    update runmoat_private.executions as e set installed = p_installed
     where e.id = p_attempt.execution_id and e.installed is null and p_attempt.session_id = p_attempt.run_id;
    if found then
        perform from runmoat_private.runs as r where r.id = p_attempt.run_id for no key update;
        perform runmoat_private.append_event(p_attempt.run_id, 'sandbox_session.installed', p_actor,
                                             jsonb_build_object('installed', p_installed));
    end if;
end;
$$;

create or replace function runmoat_private.session_ended_result(p_session_reason text)
returns jsonb language sql stable
return jsonb_build_object('status', 'cancelled', 'reason_code', 'session_ended',
                          'reason', concat_ws(' ', 'Its session ended before it ran.', p_session_reason));

-- Ends the waiting cells of those of these sessions that have ended. Returns true if there may be more.
create or replace function runmoat_private.end_orphaned_cells(p_session_ids uuid[], p_actor text)
returns boolean language plpgsql as $$
declare
    v_left int := 200;
    v_session record;
    v_ids uuid[];
begin
    for v_session in
        select r.id, r.reason from runmoat_private.runs as r where r.id = any (p_session_ids) and r.finished_at is not null
    loop
        with ended as (
            delete from runmoat_private.queue as q
             where q.execution_id = any (array(select l.execution_id from runmoat_private.queue as l
                                                where l.session_id = v_session.id limit v_left for update skip locked))
            returning q.execution_id)
        select array_agg(e.execution_id) into v_ids from ended as e;
        continue when v_ids is null;
        perform runmoat_private.finish_executions(
            v_ids, array_fill(runmoat_private.session_ended_result(v_session.reason), array[cardinality(v_ids)]), p_actor);
        v_left := v_left - cardinality(v_ids);
        exit when v_left = 0;
    end loop;
    return v_left = 0;
end;
$$;

-- Ends a session as its worker's report says. A cell that was claimed at that very moment has nowhere to run.
create or replace function runmoat_private.end_session(p_attempt runmoat_private.attempts, p_report jsonb, p_actor text)
returns void language plpgsql as $$
declare
    v_execution_id uuid;
    v_result jsonb := p_report -> 'result';
begin
    if not p_report ? 'result' then
        perform runmoat_private.lose_attempt(p_attempt, p_actor, p_report ->> 'lost');
        return;
    end if;
    delete from runmoat_private.attempts as a where a.id = p_attempt.id;
    delete from runmoat_private.attempts as a where a.session_id = p_attempt.run_id
    returning a.execution_id into v_execution_id;
    if found then
        perform runmoat_private.finish_executions(
            array[v_execution_id], array[runmoat_private.session_ended_result(p_report #>> '{result,reason}')], p_actor);
    end if;
    if exists (select from runmoat_private.runs as r, runmoat_private.content as c
                where r.session_id = p_attempt.run_id and (c.run_id, c.execution, c.part, c.kind) = (r.id, 1, 1, 'refusals'))
    then
        v_result := v_result || coalesce((
            select jsonb_build_object('reason', concat_ws(' ', v_result ->> 'reason',
                                                          'Some of its files were never stored; runmoat.changes says why.'))
              from runmoat_private.executions as e, runmoat_private.changes_of(e) as c
             where e.id = p_attempt.execution_id and c.change = 'refused' limit 1), '{}');
    end if;
    perform runmoat_private.finish_executions(array[p_attempt.execution_id], array[v_result], p_actor);
end;
$$;
