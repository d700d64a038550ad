-- What workers report. A batch is JSON whose bytes are in one blob, named by [offset, length] pairs.

create or replace function runmoat_private.slice(p_blob bytea, p_range jsonb)
returns bytea language sql immutable
return substring(p_blob from (p_range -> 0)::int + 1 for (p_range -> 1)::int);

-- Stores the files that an execution changed. One that was written back with the same content and mode is left out.
create or replace function runmoat_private.store_changes(p_execution_id uuid, p_changes jsonb, p_blob bytea)
returns void language plpgsql as $$
begin
    insert into runmoat_private.changes (execution_id, path, change, content, executable, reason, reason_code)
    select p_execution_id, c.path,
           case when c.reason is not null then 'refused'
                when c.content is null then 'deleted'
                when i.path is null then 'added'
                else 'modified' end,
           runmoat_private.slice(p_blob, c.content), c.executable, c.reason, c.reason_code
      from jsonb_to_recordset(p_changes) as c (path text, content jsonb, executable boolean, reason text,
                                               reason_code text)
      left join runmoat_private.input_files(p_execution_id) as i on i.path = c.path
     where c.reason is not null
        or (runmoat_private.slice(p_blob, c.content), c.executable and c.content is not null)
           is distinct from (i.content, coalesce(i.executable, false))
    on conflict do nothing;
end;
$$;

-- Each report names an attempt, and has any of: chunks of output; changes and a result; or "lost", with the cause. If
-- it has both "lost" and a result, the execution is retried, and the result is stored only if no retry is left. The
-- attempt's row is locked, so it cannot be given up meanwhile. If it already was, or has ended, the report changes
-- nothing, which makes it safe to send a batch again.
create or replace function runmoat_worker.store(p_worker_id uuid, p_reports jsonb, p_blob bytea)
returns void language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan
as $$
declare
    v_actor text := 'worker:' || (runmoat_private.find_worker(p_worker_id)).id;
    v_ending record;
    v_closed uuid[] := '{}'::uuid[];
    v_finished uuid[] := '{}'::uuid[];
    v_execution_ids uuid[];
    v_results jsonb[];
begin
    for v_ending in
        with held as materialized (
            select r.report, l.attempt
              from jsonb_array_elements(p_reports) as r (report),
                   lateral (select a as attempt from runmoat_private.attempts as a
                             where a.id = (r.report ->> 'attempt')::uuid limit 1 for no key update) as l
             where (l.attempt).worker_id = p_worker_id and (l.attempt).finished_at is null
        ), written as (
            insert into runmoat_private.output (execution_id, attempt, number, stream, data, repaired)
            select (h.attempt).execution_id, (h.attempt).number, c.number, c.stream,
                   runmoat_private.slice(p_blob, c.data),
                   convert_from(runmoat_private.slice(p_blob, c.repaired), 'UTF8')
              from held as h,
                   jsonb_to_recordset(h.report -> 'chunks') as c (number int, stream text, data jsonb, repaired jsonb)
            on conflict do nothing)
        select h.* from held as h where h.report ?| '{lost, result}'
    loop
        continue when (v_ending.attempt).id = any (v_closed);
        v_closed := v_closed || (v_ending.attempt).id;
        if v_ending.report ? 'lost'
           and not (v_ending.report ? 'result' and runmoat_private.is_last_attempt(v_ending.attempt)) then
            perform runmoat_private.lose_attempt(v_ending.attempt, v_actor, v_ending.report ->> 'lost');
            continue;
        elsif v_ending.report ? 'changes' then
            perform runmoat_private.store_changes((v_ending.attempt).execution_id, v_ending.report -> 'changes',
                                                  p_blob);
        end if;
        v_finished := v_finished || (v_ending.attempt).id;
        v_execution_ids := v_execution_ids || (v_ending.attempt).execution_id;
        v_results := v_results || (v_ending.report -> 'result');
    end loop;
    if v_finished <> '{}' then
        update runmoat_private.attempts as a set finished_at = clock_timestamp() where a.id = any (v_finished);
        perform runmoat_private.finish_executions(v_execution_ids, v_results, v_actor);
    end if;
end;
$$;
