-- What workers report. A batch is JSON whose bytes are in one blob, named by [offset, length] pairs.

-- Stores the paths that an execution changed. A file that is just as it was given, its time included, is left out.
create or replace function runmoat_private.store_changes(
    p_attempt runmoat_private.attempts, p_changes jsonb, p_blob bytea)
returns void language plpgsql as $$
declare
    v_inputs constant jsonb := runmoat_private.input_numbers(p_attempt.run_id, p_attempt.execution);
begin
    with reported as materialized (
        select distinct on (c.path) c.path, c.content as range, c.executable, c.reason, c.reason_code, c.existed,
               c.attributes,
               case when runmoat_private.is_large((c.content -> 1)::int)
                    then sha256(runmoat_private.slice(p_blob, c.content)) end as sha256
          from rows from (jsonb_to_recordset(p_changes) as (
                   path text collate "C", content jsonb, executable boolean, reason text, reason_code text,
                   existed boolean, attributes jsonb)) with ordinality as c
         order by c.path, c.ordinality
    ), changed as materialized (
        select c.*, row_number() over (order by c.path) as number,
               case when c.reason is not null then 'refused' when c.range is null then 'deleted'
                    when coalesce(c.existed, v_inputs ? c.path) then 'modified' else 'added' end as change
          from reported as c
         where not exists (
                   select from runmoat_private.content_rows as i
                    where (i.run_id, i.execution, i.part, i.kind, i.number)
                        = (p_attempt.run_id, p_attempt.execution, 0, 'job', (v_inputs -> c.path)::int)
                      and i.attributes || jsonb_build_object('origin', c.path) = c.attributes
                      and not c.attributes ? 'hard_link'
                      and coalesce(i.blob_sha256 = c.sha256, i.inline_bytes = runmoat_private.slice(p_blob, c.range))
                   offset 0)
    )
    insert into runmoat_private.content
           (run_id, execution, part, number, kind, path_field, path, field, bytes, blob_id, attributes)
    select p_attempt.run_id, p_attempt.execution, p_attempt.number, c.number, 'changes', c.change, c.path,
           case when c.executable then 'executable' else 'content' end,
           case when c.sha256 is null then runmoat_private.slice(p_blob, c.range) end,
           case when c.sha256 is not null then runmoat_private.store_blob(
               p_attempt.principal_id, runmoat_private.slice(p_blob, c.range), c.sha256) end,
           -- A folder that the copy had only part of still has only part.
           c.attributes || case when c.attributes ->> 'type' = 'folder' and c.existed then coalesce((
               select i.attributes - '{type, mode, mtime}'::text[] from runmoat_private.content as i
                where (i.run_id, i.execution, i.part, i.kind, i.number, i.attributes ->> 'type')
                    = (p_attempt.run_id, p_attempt.execution, 0, 'job', (v_inputs -> c.path)::int, 'folder')), '{}')
               else '{}' end
      from changed as c
    union all
    select p_attempt.run_id, p_attempt.execution, p_attempt.number, c.number, 'refusals', null, null, c.reason_code,
           runmoat_private.utf8(c.reason), null, null
      from changed as c where c.reason is not null;
end;
$$;

create or replace function runmoat_private.store_notes(p_attempt runmoat_private.attempts, p_notes jsonb)
returns void language sql as $$
    insert into runmoat_private.content (run_id, execution, part, number, kind, field, bytes)
    select p_attempt.run_id, p_attempt.execution, p_attempt.number, n.number, 'notes', n.note ->> 'code',
           runmoat_private.utf8(n.note ->> 'subject')
      from jsonb_array_elements(p_notes) with ordinality as n (note, number)
$$;

-- Each report names an attempt, and has any of: chunks of output; what a session has installed;
-- changes, notes, displays, cases, the "value" of $RUNMOAT_RESULT, and a result; or
-- "lost", with the cause, and "crowded_out" if that was its worker's want of memory. If it has both "lost" and a result, the
-- execution is retried, and the result is stored only if no retry is left. The attempt's row is locked, so it cannot be
-- given up meanwhile. If it already was, or has ended, the report changes nothing. So a batch may be sent again.
create or replace function runmoat_worker.store(p_worker_id uuid, p_reports jsonb, p_blob bytea)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_actor text := 'worker:' || (runmoat_private.find_worker(p_worker_id)).id;
    v_ending record;
    v_closed uuid[] := '{}'::uuid[];
    v_finished uuid[] := '{}'::uuid[];
    v_execution_ids uuid[];
    v_results jsonb[];
    v_sessions runmoat_private.attempts[];
    v_session_reports jsonb[];
begin
    for v_ending in
        with held as materialized (
            select r.report, l.attempt
              from jsonb_array_elements(p_reports) as r (report),
                   lateral (select a as attempt from runmoat_private.attempts as a
                             where a.id = (r.report ->> 'attempt')::uuid limit 1 for no key update) as l
             where (l.attempt).worker_id = p_worker_id
        ), written as (
            insert into runmoat_private.content (run_id, execution, part, number, kind, field, bytes, stored_at)
            select (h.attempt).run_id, (h.attempt).execution, (h.attempt).number, c.number, p.kind, p.field,
                   runmoat_private.slice(p_blob, p.range), p.stored_at
              from held as h,
                   jsonb_to_recordset(h.report -> 'chunks') as c (number int, stream text, data jsonb, repaired jsonb),
                   lateral (values (case c.stream when 'stdout' then 'stdout' when 'stderr' then 'stderr' end,
                                    null, c.data, clock_timestamp()),
                                   ('repaired', c.number::text, c.repaired, null)) as p (kind, field, range, stored_at)
             where p.range is not null
            on conflict do nothing)
        select h.* from held as h where h.report ?| '{lost, result, installed}'
    loop
        if v_ending.report ? 'installed' then
            perform runmoat_private.record_installed(v_ending.attempt, v_ending.report -> 'installed', v_actor);
        end if;
        continue when (v_ending.attempt).id = any (v_closed) or not v_ending.report ?| '{lost, result}';
        v_closed := v_closed || (v_ending.attempt).id;
        if (v_ending.attempt).session_id = (v_ending.attempt).run_id then
            v_sessions := v_sessions || v_ending.attempt;
            v_session_reports := v_session_reports || v_ending.report;
            continue;
        end if;
        if v_ending.report ? 'lost'
           and not (v_ending.report ? 'result'
                    and (runmoat_private.is_last_attempt(v_ending.attempt, v_ending.report ? 'crowded_out')
                         or runmoat_private.is_only_attempt(v_ending.attempt))) then
            perform runmoat_private.lose_attempt(v_ending.attempt, v_actor, v_ending.report ->> 'lost',
                                                 p_crowded_out => v_ending.report ? 'crowded_out');
            continue;
        elsif v_ending.report ? 'changes' then
            perform runmoat_private.store_changes(v_ending.attempt, v_ending.report -> 'changes', p_blob);
        end if;
        if v_ending.report ? 'notes' then
            perform runmoat_private.store_notes(v_ending.attempt, v_ending.report -> 'notes');
        end if;
        if v_ending.report ? 'displays' then
            perform runmoat_private.store_displays(v_ending.attempt, v_ending.report -> 'displays', p_blob);
        end if;
        if v_ending.report ? 'cases' then
            perform runmoat_private.store_cases(v_ending.attempt, v_ending.report -> 'cases', p_blob);
        end if;
        if v_ending.report ? 'value' then
            v_ending.report := v_ending.report || jsonb_build_object('result', runmoat_private.store_result(
                v_ending.attempt, runmoat_private.slice(p_blob, v_ending.report -> 'value'), v_ending.report -> 'result'));
        end if;
        v_finished := v_finished || (v_ending.attempt).id;
        v_execution_ids := v_execution_ids || (v_ending.attempt).execution_id;
        v_results := v_results || (v_ending.report -> 'result');
    end loop;
    if v_finished <> '{}' then
        delete from runmoat_private.attempts as a where a.id = any (v_finished);
        perform runmoat_private.finish_executions(v_execution_ids, v_results, v_actor);
    end if;
    -- Sessions end after their cells.
    for v_place in 1 .. coalesce(cardinality(v_sessions), 0) loop
        perform runmoat_private.end_session(v_sessions[v_place], v_session_reports[v_place], v_actor);
    end loop;
end;
$$;
