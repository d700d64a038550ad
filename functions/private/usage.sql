-- What is noted when a run ends: that it has, and what it used.

-- A finished run's share of its owner's usage. A session's CPU time includes its cells', which count for themselves.
-- A run whose tenant has been erased counts under none.
create or replace view runmoat_private.run_usage as
select r.id as run_id, r.principal_id, (r.finished_at at time zone 'UTC')::date as day,
       case when r.tenant is null then ''
            when exists (select from runmoat_private.due_erasures as d where d.run_id = r.id offset 0) then ''
            else r.tenant end as tenant,
       greatest(0, (select sum(e.cpu_ms) from runmoat_private.executions as e where e.run_id = r.id)
                   - case when r.kind <> 'session' then 0 else (
                         select coalesce(sum((select e.cpu_ms from runmoat_private.executions as e
                                               where e.id = c.execution_id)), 0)
                           from runmoat_private.runs as c where c.session_id = r.id) end) as cpu_ms,
       (select coalesce(sum(c.size), 0) from runmoat_private.content_rows as c
         where c.run_id = r.id and c.field is distinct from 'problem') as stored_bytes
  from runmoat_private.runs as r where r.admitted;

-- Call it once for each run that ends, when all its content has been stored. The LIMITs force lookups by key.
create or replace function runmoat_private.note_ended(p_run_ids uuid[])
returns void language plpgsql as $$
begin
    with noted as (
        insert into runmoat_private.unannounced
        select r.* from unnest(p_run_ids) as n (id),
               lateral (select l.id, l.principal_id, l.finished_at from runmoat_private.runs as l where l.id = n.id limit 1) as r)
    insert into runmoat_private.usage (principal_id, tenant, day, runs, cpu_ms, stored_bytes)
    select u.principal_id, u.tenant, u.day, count(*), sum(u.cpu_ms), sum(u.stored_bytes)
      from unnest(p_run_ids) as n (id), lateral (select * from runmoat_private.run_usage as l where l.run_id = n.id limit 1) as u
     group by 1, 2, 3;
end;
$$;

-- Leaves one row for each principal, tenant and day, but for those that a user's open transaction has locked.
create or replace function runmoat_private.merge_usage()
returns void language plpgsql as $$
begin
    with fresh as (
        delete from runmoat_private.usage as u
         where u.ctid = any (array(select l.ctid from runmoat_private.usage as l where not l.is_merged
                                    order by l.day limit 20000 for update skip locked))
        returning u.*
    ), merged as (
        delete from runmoat_private.usage as u
         where u.ctid = any (array(
                   select m.place from (select distinct f.principal_id, f.tenant, f.day from fresh as f) as k, lateral (
                       select l.ctid as place from runmoat_private.usage as l
                        where (l.principal_id, l.tenant, l.day) = (k.principal_id, k.tenant, k.day) and l.is_merged
                          for update skip locked) as m))
        returning u.*)
    insert into runmoat_private.usage
    select u.principal_id, u.tenant, u.day, sum(u.runs), sum(u.cpu_ms), sum(u.stored_bytes), true
      from (select * from fresh union all select * from merged) as u group by 1, 2, 3;
end;
$$;

-- Moves a tenant's usage to its principal's own. It repeats, since a merge may replace the rows that it was updating.
create or replace function runmoat_private.forget_usage(p_principal_id uuid, p_tenant text)
returns void language plpgsql as $$
begin
    while exists (select from runmoat_private.usage as u where (u.principal_id, u.tenant) = (p_principal_id, p_tenant)) loop
        update runmoat_private.usage as u set tenant = '', is_merged = false
         where (u.principal_id, u.tenant) = (p_principal_id, p_tenant);
    end loop;
end;
$$;
