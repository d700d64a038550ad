-- What a step's digest does not cover: that it exists, its times and tries, and what viewers were sent of it. runs.sql
-- says what a rule is.
create or replace function runmoat_private.step_faults(uuid[])
returns table (chain_id uuid, number int, fault text) language sql stable as $rule$
with recorded as (
    select e.chain_id, e.number, e.at, b as body, (b ->> 'step')::int as step
      from runmoat_private.runs as r join runmoat_private.events as e on e.chain_id = r.id,
           cast(case when e.kind = 'step.finished' then e.body end as jsonb) as b
     where r.kind = 'task' and r.salt is not null and e.kind = 'step.finished' and ($1 is null or r.id = any ($1))
), news as (
    select n.run_id, n.step, jsonb_agg(n.number order by n.number) as cursors,
           string_agg(n.kind || coalesce(n.text, ''), ' ' order by n.number) ~ '^(began )*ended$' as has_ended
      from runmoat_private.step_news as n where $1 is null or n.run_id = any ($1) group by n.run_id, n.step
)
select coalesce(s.run_id, c.chain_id), c.number, 'the stored task or steps differ from those recorded'
  from (select * from runmoat_private.step_states where $1 is null or run_id = any ($1)) as s
  full join recorded as c on (c.chain_id, c.step) = (s.run_id, s.number)
  left join news as n on (n.run_id, n.step) = (s.run_id, s.number)
 where case when c.step is null then  -- it must be the step that an open task is at
                s.outcome is not null or s.finished_at is not null
                or not exists (select from runmoat_private.task_queue as q where q.run_id = s.run_id)
                or s.number - 1 <> (select count(*) from runmoat_private.step_states as o
                                     where o.run_id = s.run_id and o.outcome is not null)
            when not c.body ? 'started_at' then  -- release 0.1.0 recorded no more than this
                (n.has_ended and s.finished_at between c.at - interval '1 min' and c.at
                 and s.started_at <= s.finished_at) is not true
            else (n.has_ended, n.cursors, s.tries, s.finished_at, extract(epoch from s.started_at) * 1000000)
                 is distinct from (true, c.body -> 'cursors', (c.body ->> 'tries')::int, c.at,
                                   (c.body ->> 'started_at')::numeric) end
union all
select n.run_id, null, 'the stored task or steps differ from those recorded' from news as n
 where not exists (select from runmoat_private.step_states as s where (s.run_id, s.number) = (n.run_id, n.step))
$rule$;
