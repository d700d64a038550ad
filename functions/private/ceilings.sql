-- What workers give of what a policy allows. Each applies the lower of a rule and its own ceiling.

-- The highest ceiling for each limit among the running workers that can take runs of this isolation. While there are none,
-- those of a worker with the default settings, as in worker/common/limits.h.
create or replace function runmoat_private.fleet_ceilings(p_isolation text)
returns jsonb language sql stable
return coalesce(
    (select jsonb_object_agg(h.name, h.ceiling)
       from (select c.key, max(c.value::bigint) from runmoat_private.workers as w, jsonb_each(w.ceilings) as c
              where not w.settled and w.stopped_at is null and w.lease_expires_at > now()
                and (p_isolation <> 'gvisor' or w.isolation = 'gvisor') group by c.key) as h (name, ceiling)),
    '{"timeout_ms": 3600000, "compile_timeout_ms": 600000, "memory_mb": 8192, "compile_memory_mb": 8192,
      "cpu_millicores": 16000, "processes": 2048, "stack_mb": 4096, "open_files": 4096, "workspace_mb": 4096, "tmp_mb": 4096,
      "file_mb": 4096, "output_bytes": 67108864, "files_bytes": 134217728, "files_count": 100000}');

-- The rules that no worker gives in full, each with the most that a run would get.
create or replace function runmoat_private.capped_rules(p_rules jsonb)
returns jsonb language sql stable
return (select coalesce(jsonb_object_agg(r.key, c.ceiling), '{}')
          from runmoat_private.fleet_ceilings(p_rules ->> 'isolation') as f, jsonb_each(p_rules) as r,
               lateral (select f -> case r.key when 'max_timeout_ms' then 'timeout_ms' else r.key end) as c (ceiling)
         where r.value > c.ceiling);

-- Null if workers give all that the rules allow.
create or replace function runmoat_private.describe_caps(p_rules jsonb)
returns text language sql stable
return (select 'No worker gives all that the policy allows. A run gets at most: '
               || string_agg(format('%s %s, not %s', c.key, c.value, p_rules -> c.key), '; ' order by c.key collate "C")
               || '. A worker''s ceiling_ settings and memory_total_mb raise that.'
          from jsonb_each(runmoat_private.capped_rules(p_rules)) as c);
