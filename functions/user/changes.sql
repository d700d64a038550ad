create or replace function runmoat.changes(run_id uuid)
returns table (path text, change text, before bytea, after bytea, was_executable boolean, executable boolean,
               reason text)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select d.path, d.change, d.before, d.after, d.was_executable, d.executable, d.reason
      from runmoat_private.differences(runmoat_private.find_run(run_id)) as d
     where not d.is_minor and not (d.change = 'added' and d.holds_changes)
$$;
comment on function runmoat.changes is 'What a run added, modified and deleted in its workspace, and what was refused.';

create or replace function runmoat.diff(run_id uuid)
returns table (path text, change text, type text, moved_from text, moved_to text, details text[], was_mode text,
               mode text, mtime timestamptz, before bytea, after bytea, reason text)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select d.path, d.change, runmoat_private.file_type(coalesce(d.now, d.was)), d.moved_from, d.moved_to, d.details,
           case when d.was is not null then runmoat_private.file_mode(d.was, d.was_executable) end,
           case when d.now is not null then runmoat_private.file_mode(d.now, d.executable) end,
           runmoat_private.file_time_text(d.now ->> 'mtime')::timestamptz, d.before, d.after, d.reason
      from runmoat_private.differences(runmoat_private.find_run(run_id)) as d where not d.is_minor
$$;
comment on function runmoat.diff is 'A run''s changes, with their moves, types, modes, times and line endings.';

create or replace function runmoat.doubts(run_id uuid)
returns table (code text, subject text, reason text, hint text)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select * from runmoat_private.doubts(runmoat_private.find_run(run_id))
$$;
comment on function runmoat.doubts is 'Why a run''s changes may not be what its program would have done for real.';

create or replace function runmoat.files(run_id uuid)
returns table (path text, content bytea, executable boolean)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_execution_id uuid := (runmoat_private.find_run(run_id)).execution_id;
begin
    return query select f.path, f.content, f.executable from runmoat_private.final_files(v_execution_id) as f
                  where coalesce(not (f.file).attributes ?| '{type, left_out}', true) order by f.path collate "C";
end;
$$;
comment on function runmoat.files is 'The plain files of a run''s workspace, as it left them.';

create or replace function runmoat.workspace(run_id uuid)
returns table (path text, type text, mode text, mtime timestamptz, size int, link text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_execution_id uuid := (runmoat_private.find_run(run_id)).execution_id;
begin
    return query
    select f.path, runmoat_private.file_type(a), runmoat_private.file_mode(a, f.executable),
           runmoat_private.file_time_text(a ->> 'mtime')::timestamptz, (f.file).size,
           case when a ->> 'type' = 'link' then runmoat_private.text_of(f.content) end
      from runmoat_private.final_files(v_execution_id) as f, coalesce((f.file).attributes, '{}') as a
     where not a ? 'left_out' and f.path <> '.' order by f.path collate "C";
end;
$$;
comment on function runmoat.workspace is 'All that files_from passes on from a run: files, links and folders.';

create or replace function runmoat_private.why_no_file(p_run runmoat_private.runs, p_path text)
returns text language sql stable as $$
select coalesce(
    case when p_run.salt is null then 'Its content was erased.' end,
    (select concat('It was not stored. ', c.reason,
                   case when p_run.kind = 'session' and p_run.finished_at is null
                             and c.reason_code in ('over_files_bytes', 'over_files_count')
                        then ' If it is within that limit by itself, run another cell to store it.' end)
       from runmoat_private.executions as e, runmoat_private.changes_of(e) as c
      where e.id = p_run.execution_id and c.path = p_path and c.change = 'refused'),
    (select format('It is a %s.', runmoat_private.file_type((f.file).attributes))
       from runmoat_private.final_files(p_run.execution_id) as f where f.path = p_path and (f.file).attributes ? 'type'),
    (select 'A cell of the session has yet to finish.' from runmoat_private.runs as r
      where r.session_id = p_run.id and r.finished_at is null limit 1),
    'Paths are relative to the workspace.')
$$;

create or replace function runmoat.get_file(run_id uuid, path text)
returns bytea language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run constant runmoat_private.runs := runmoat_private.find_run(run_id);
    v_path constant text := runmoat_private.plain_path(regexp_replace(path, '^/workspace/', ''));
    v_content constant bytea := (select f.content from runmoat_private.final_files(v_run.execution_id) as f
                                  where f.path = v_path and coalesce(not (f.file).attributes ?| '{type, left_out}', true));
begin
    if v_content is null then
        raise exception 'the run has no file %', runmoat_private.quoted(path)
            using errcode = 'no_data_found', constraint = 'no_file', hint = runmoat_private.why_no_file(v_run, v_path);
    end if;
    return v_content;
end;
$$;
comment on function runmoat.get_file is 'One file as a run left it; of a session, as its last cell to finish did.';
