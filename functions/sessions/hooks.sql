-- What is particular to a run of the kind "session". functions/private/hooks.sql says how these are called.

create or replace function runmoat_private.session_hook_ended(p_run runmoat_private.runs, p_actor text)
returns void language plpgsql as $$
begin
    delete from runmoat_private.open_sessions as o where o.run_id = p_run.id;
    perform runmoat_private.end_orphaned_cells(array[p_run.id], p_actor);
end;
$$;

-- What all its cells together have done to the plain files that it was opened with.
create or replace function runmoat_private.session_hook_changes(p_run runmoat_private.runs)
returns table (path text, change text, before bytea, after bytea, was_executable boolean, executable boolean,
               reason text)
language sql stable as $$
    select coalesce(was.path, now.path),
           case when was.path is null then 'added' when now.path is null then 'deleted' else 'modified' end,
           was.content, now.content, was.executable, coalesce(now.executable, false), null
      from (select f.path collate "default", f.content, f.executable from runmoat_private.files as f
             where f.execution_id = p_run.execution_id and not coalesce(f.attributes ?| '{type, left_out}', false)) as was
      full join (select * from runmoat_private.final_files(p_run.execution_id) as f
                  where not coalesce((f.file).attributes ?| '{type, left_out}', false)) as now on now.path = was.path
     where (was.content, was.executable) is distinct from (now.content, now.executable)
     order by coalesce(was.path, now.path) collate "C"
$$;
