-- The files that an execution starts with and leaves behind.

-- In these views, "file" is the form in which another run takes the file over, without reading a blob. OFFSET 0 keeps
-- each a lookup by key: a join that was planned while the tables were nearly empty may read one of them whole.
create or replace view runmoat_private.files as
select e.id as execution_id, c.path, c.bytes as content, c.path_field = 'executable' as executable, c.size,
       c.field = 'source' as is_source, c.blob_sha256,
       (c.path, c.inline_bytes, c.path_field = 'executable', c.size, c.blob_id, null,
        c.attributes)::runmoat_private.file as file,
       c.attributes
  from runmoat_private.executions as e,
       lateral (select * from runmoat_private.content_rows as l
                 where (l.run_id, l.execution, l.part, l.kind) = (e.run_id, e.number, 0, 'job') offset 0) as c
 where c.path is not null
   -- The source is written at the entry point, unless a file has that path.
   and case when c.field = 'source'
            then not exists (select from runmoat_private.content as f
                              where (f.run_id, f.execution, f.part, f.kind, f.field, f.path)
                                  = (e.run_id, e.number, 0, 'job', 'content', c.path) offset 0)
            else true end;

create or replace view runmoat_private.change_rows as
select c.run_id, c.execution, c.part, c.number, c.path, c.path_field collate "default" as change, c.bytes as content,
       c.field = 'executable' as executable, c.size, runmoat_private.text_of(r.bytes) as reason,
       r.field collate "default" as reason_code,
       (c.path, c.inline_bytes, c.field = 'executable', c.size, c.blob_id, null,
        c.attributes - 'origin')::runmoat_private.file as file,
       c.attributes
  from runmoat_private.content_rows as c
  left join lateral (select l.field, l.bytes from runmoat_private.content as l
                      where (l.run_id, l.execution, l.part, l.kind, l.number)
                          = (c.run_id, c.execution, c.part, 'refusals', c.number) offset 0) as r on true
 where c.kind = 'changes';

create or replace view runmoat_private.changes as
select e.id as execution_id, c.path, c.change, c.content, c.executable, c.size, c.reason, c.reason_code, c.file,
       c.attributes, c.number
  from runmoat_private.executions as e,
       lateral (select * from runmoat_private.change_rows as l
                 where (l.run_id, l.execution, l.part) = (e.run_id, e.number, e.attempt) offset 0) as c;

-- Whether it ended without its program reaching an exit, so that its changes were not collected. A program that did not
-- compile has made none. A session's changes are its cells', and a cell's are collected however its program ends.
create or replace function runmoat_private.was_stopped(p_execution runmoat_private.executions)
returns boolean language sql immutable
return p_execution.finished_at is not null and p_execution.exit_code is null and p_execution.signal is null
       and p_execution.status <> 'compile_error' and p_execution.lane not like runmoat_private.session_lane('%')
       and (p_execution.lane <> 'cells' or p_execution.attempt = 0);

-- The options of a dry run. Null for any other execution.
create or replace function runmoat_private.dry_run_of(p_execution_id uuid)
returns jsonb language sql stable
return (select runmoat_private.text_of(c.bytes)::jsonb
          from runmoat_private.executions as e,
               lateral (select * from runmoat_private.content as l
                         where (l.run_id, l.execution, l.part, l.kind, l.field)
                             = (e.run_id, e.number, 0, 'job', 'dry_run') limit 1) as c
         where e.id = p_execution_id);

-- An execution's rows of the view above. A session's are what all its cells together have done: for each path the latest
-- change, as against the files that it was opened with. Which inode a file came from is known only within one cell.
create or replace function runmoat_private.changes_of(p_execution runmoat_private.executions)
returns setof runmoat_private.changes language sql stable as $$
    select * from runmoat_private.changes as c where c.execution_id = p_execution.id
    union all
    select p_execution.id, l.path,
           case when l.change in ('deleted', 'refused') then l.change when l.existed then 'modified' else 'added' end,
           c.content, c.executable, c.size, c.reason, c.reason_code, c.file,
           c.attributes - 'origin' || case when l.existed then jsonb_build_object('origin', l.path) else '{}' end, c.number
      from (select distinct on (k.path) k.path, k.change, r.id as run_id, k.number,
                   coalesce(first_value(nullif(k.change, 'refused') <> 'added') over (
                       partition by k.path order by k.change = 'refused', r.cell), false) as existed
              from runmoat_private.runs as r,
                   lateral (select x.path, x.change, x.number from runmoat_private.changes as x
                             where x.execution_id = r.execution_id offset 0) as k
             where p_execution.lane like runmoat_private.session_lane('%') and r.session_id = p_execution.run_id
             order by k.path, r.cell desc) as l,
           lateral (select * from runmoat_private.change_rows as x
                     where (x.run_id, x.execution, x.part, x.number) = (l.run_id, 1, 1, l.number) offset 0) as c
     where l.change <> 'deleted' or l.existed
$$;

-- For a session's execution or a cell's: the session, and the last of its cells that the workspace has been through.
create or replace function runmoat_private.session_of(p_execution_id uuid)
returns table (session_id uuid, cell int) language sql stable as $$
    select coalesce(r.session_id, r.id), case when r.kind = 'session' then 2147483647 else r.cell end
      from runmoat_private.executions as e,
           lateral (select * from runmoat_private.runs as l where l.id = e.run_id limit 1) as r
     where e.id = p_execution_id and (r.kind = 'session' or r.session_id is not null)
$$;

-- For each path of a session's workspace after the cell p_cell, the row of content that has it: a file that the session
-- was opened with, or the latest change. So nothing is stored again for a cell that leaves a file alone.
create or replace function runmoat_private.session_files(p_session_id uuid, p_cell int)
returns table (path text, run_id uuid, part int, kind text, number int) language sql stable as $$
    select v.path, v.run_id, v.part, v.kind, v.number
      from (select distinct on (c.path) c.*
              from (select p_session_id, 0, 0, 'job' where p_cell is not null
                    union all
                    select r.id, r.cell, 1, 'changes' from runmoat_private.runs as r
                     where r.session_id = p_session_id and r.cell <= p_cell) as s (run_id, cell, part, kind),
                   lateral (select l.path, l.run_id, l.part, l.kind, l.number, l.path_field
                              from runmoat_private.content as l
                             where (l.run_id, l.execution, l.part, l.kind) = (s.run_id, 1, s.part, s.kind)
                               and l.path is not null offset 0) as c
             order by c.path, s.cell desc) as v
     where v.path_field not in ('deleted', 'refused')
$$;

-- The workspace as an execution left it; for a session, as its last cell to finish did. A dry run's script was never in
-- it. NOT IN is planned as a hash table, whatever the planner believes of the number of files.
create or replace function runmoat_private.final_files(p_execution_id uuid)
returns table (path text, content bytea, executable boolean, file runmoat_private.file) language sql stable as $$
    select own.* from (
        select f.path collate "default", f.content, f.executable, f.file from runmoat_private.files as f
         where f.execution_id = p_execution_id
           and case when f.is_source then runmoat_private.dry_run_of(p_execution_id) is null
                    else f.attributes ->> 'type' is distinct from 'script' end
           and f.path not in (select c.path from runmoat_private.changes as c where c.execution_id = p_execution_id)
        union all
        select c.path collate "default", c.content, c.executable, c.file
          from runmoat_private.changes as c where c.execution_id = p_execution_id and c.change in ('added', 'modified')
    ) as own where not exists (select from runmoat_private.session_of(p_execution_id))
    union all
    select f.path collate "default", c.bytes, 'executable' in (c.path_field, c.field),
           (c.path, c.inline_bytes, 'executable' in (c.path_field, c.field), c.size, c.blob_id, null,
            c.attributes - 'origin')::runmoat_private.file
      from runmoat_private.session_of(p_execution_id) as s, runmoat_private.session_files(s.session_id, s.cell) as f,
           lateral (select * from runmoat_private.content_rows as l
                     where (l.run_id, l.execution, l.part, l.kind, l.number) = (f.run_id, 1, f.part, f.kind, f.number)
                    offset 0) as c
$$;

-- The place of each path among the rows of an execution's job, for looking up many.
create or replace function runmoat_private.input_numbers(p_run_id uuid, p_execution int)
returns jsonb language sql stable
return (select jsonb_object_agg(c.path, c.number order by c.number) from runmoat_private.content as c
         where c.path is not null and (c.run_id, c.execution, c.part, c.kind) = (p_run_id, p_execution, 0, 'job'));

-- The same for all that an execution started with, in the form that input_at takes. A cell's are its session's files.
create or replace function runmoat_private.input_places(p_execution runmoat_private.executions)
returns jsonb language sql stable
return case when p_execution.lane = 'cells' then (
                select jsonb_object_agg(f.path, to_jsonb(f) - 'path') from runmoat_private.session_of(p_execution.id) as s,
                       runmoat_private.session_files(s.session_id, s.cell - 1) as f)
            else runmoat_private.input_numbers(p_execution.run_id, p_execution.number) end;

create or replace function runmoat_private.input_at(p_execution runmoat_private.executions, p_place jsonb)
returns table (bytes bytea, executable boolean, attributes jsonb) language sql stable as $$
    select c.bytes, 'executable' in (c.path_field, c.field), coalesce(c.attributes - 'origin', '{}')
      from runmoat_private.content_rows as c
     where (c.run_id, c.execution, c.part, c.kind, c.number)
         = (coalesce((p_place ->> 'run_id')::uuid, p_execution.run_id), p_execution.number,
            coalesce((p_place -> 'part')::int, 0), coalesce(p_place ->> 'kind', 'job'),
            coalesce(p_place -> 'number', p_place)::int)
     limit 1
$$;
