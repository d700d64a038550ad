create or replace function runmoat.changes(run_id uuid)
returns table (path text, change text, before bytea, after bytea, was_executable boolean, executable boolean,
               reason text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run constant runmoat_private.runs := runmoat_private.find_run(run_id);
    v_execution constant runmoat_private.executions :=
        (select e from runmoat_private.executions as e where e.id = v_run.execution_id);
    v_inputs constant jsonb := runmoat_private.input_numbers(v_run.id, v_execution.number);
    v_hook constant regproc := runmoat_private.find_hook(v_run.kind, 'changes');
begin
    if v_hook is not null then
        return query execute format('select * from %s($1)', v_hook) using v_run;
        return;
    end if;
    return query
    select c.path collate "default", c.change, i.bytes, c.content, i.path_field = 'executable', c.executable, c.reason
      from runmoat_private.changes as c
      left join lateral (select r.bytes, r.path_field from runmoat_private.content_rows as r
                          where (r.run_id, r.execution, r.part, r.kind, r.number)
                              = (v_run.id, v_execution.number, 0, 'job', (v_inputs -> c.path)::int)
                          limit 1) as i on true
     where c.execution_id = v_execution.id
     order by c.path;
end;
$$;
comment on function runmoat.changes is 'What a run added, modified and deleted in its workspace, and what was refused.';

create or replace function runmoat.files(run_id uuid)
returns table (path text, content bytea, executable boolean)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_execution_id uuid := (runmoat_private.find_run(run_id)).execution_id;
begin
    return query select f.path, f.content, f.executable
                   from runmoat_private.final_files(v_execution_id) as f order by f.path collate "C";
end;
$$;
comment on function runmoat.files is 'A run''s workspace as it left it: what files_from passes on.';
