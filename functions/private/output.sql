-- Output as users read it.

-- Each chunk that an attempt printed. "repaired" is its text, where its bytes are not that text as they stand.
create or replace view runmoat_private.output as
select c.run_id, c.execution, c.part as attempt, c.number, c.kind collate "default" as stream, c.bytes as data,
       (select runmoat_private.text_of(r.bytes) from runmoat_private.content as r
         where (r.run_id, r.execution, r.part, r.kind, r.number)
             = (c.run_id, c.execution, c.part, 'repaired', c.number)) as repaired,
       c.stored_at
  from runmoat_private.content as c where c.kind in ('stdout', 'stderr');

create or replace function runmoat_private.chunk_text(p_data bytea, p_repaired text)
returns text language sql stable
return coalesce(p_repaired, convert_from(p_data, 'UTF8'));

-- What each execution's latest attempt printed. OFFSET 0 keeps this a lookup by key: a join that was planned while the
-- tables were nearly empty may read one of them whole.
create or replace view runmoat_private.latest_output as
select e.id as execution_id, o.number, o.stream, o.data, runmoat_private.chunk_text(o.data, o.repaired) as text
  from runmoat_private.executions as e,
       lateral (select * from runmoat_private.output as l
                 where (l.run_id, l.execution, l.attempt) = (e.run_id, e.number, e.attempt) offset 0) as o;

-- The same as two texts, for one execution.
create or replace function runmoat_private.output_text(p_execution runmoat_private.executions)
returns table (stdout text, stderr text) language sql stable as $$
    select coalesce(string_agg(runmoat_private.chunk_text(o.data, o.repaired), '' order by o.number)
                    filter (where o.stream = 'stdout'), ''),
           coalesce(string_agg(runmoat_private.chunk_text(o.data, o.repaired), '' order by o.number)
                    filter (where o.stream = 'stderr'), '')
      from runmoat_private.output as o
     where (o.run_id, o.execution, o.attempt) = (p_execution.run_id, p_execution.number, p_execution.attempt)
$$;
