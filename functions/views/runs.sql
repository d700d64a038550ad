-- Every view shows the caller its own rows, a tenant's key only that tenant's, and an auditor all.
-- Content is read only when a query selects it.

create or replace view runmoat.executions with (security_barrier) as
select e.id, e.run_id, e.number, j.language, j.mode, j.profile, j.entry, j.source, j.args, j.stdin as stdin_raw,
       j.expected_stdout, j.packages, e.source_sha256,
       (select runmoat_private.admitted_limits(v.limits, e.own_limits)::jsonb
          from runmoat_private.policy_versions as v where v.id = r.policy_version_id) as limits,
       e.priority, e.status::text, e.reason,
       e.attempt as attempts, e.exit_code, e.signal, e.passed, e.wall_ms, e.compile_ms, e.cpu_ms, e.peak_memory_bytes,
       e.queued_at, e.started_at, e.finished_at, e.worker_id, e.installed,
       not exists (select from runmoat_private.files as f
                    where f.execution_id = e.id and f.path = j.entry collate "C" and not f.is_source
                   offset 0) as entry_is_source,
       e.compiler_bytes, runmoat_private.ended_code(e.reason_code, e.status, e.signal, e.passed) as reason_code,
       j.dry_run, e.isolation, j.env, e.verdict, e.score::float8,
       runmoat_private.was_judged_outside(e.judged_outside, e.passed, e.mode) as judged_outside,
       e.forked is not null as forked, e.variables_lost is not null as variables_lost
  from runmoat_private.executions as e
  join runmoat_private.runs as r on r.id = e.run_id
  left join runmoat_private.jobs as j on j.execution_id = e.id
 where (r.principal_id = (select runmoat_private.caller())
        and runmoat_private.in_reach(r.tenant, (select runmoat_private.caller_tenant())))
    or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.executions is 'One program in one sandbox.';

-- Returns its argument. The planner believes that it is slow, and so prefers a plan that calls it once, to start an
-- index scan, to any that calls it for each row.
create or replace function runmoat_private.index_bound(p_value anyelement)
returns anyelement language plpgsql stable cost 4000 as $$
begin
    return p_value;
end;
$$;

-- The runs that the caller may read, newest first.
--
-- The planner passes no ORDER BY or LIMIT through a security barrier. So the view has an order of its own, and
-- index_bound has it read an index that is in that order, which a query with a LIMIT can stop early.
--
-- The first branch is for a principal, and the second for an auditor. One condition on "reader" chooses between them,
-- because PostgreSQL keeps the order of an index only through branches that have no condition of their own.
create or replace view runmoat_private.readable_runs with (security_barrier) as
select u.id, u.kind, u.principal_id, u.policy_version_id, u.language, u.status, u.reason, u.reason_code, u.labels,
       u.idempotency_key, u.salt is null as erased, u.execution_id, u.queued_at, u.started_at, u.finished_at,
       u.session_id, u.cell, u.tenant, u.after_id, u.start_at
  from (select r.principal_id as reader, r.* from runmoat_private.runs as r
        union all
        select '00000000-0000-0000-0000-000000000000'::uuid, r.* from runmoat_private.runs as r) as u
 where u.reader = runmoat_private.index_bound((
           select case when runmoat_private.caller_has('runmoat_auditor') then '00000000-0000-0000-0000-000000000000'
                       else runmoat_private.caller() end))
   and runmoat_private.in_reach(u.tenant, (select runmoat_private.caller_tenant()))
   and u.queued_at >= runmoat_private.index_bound('-infinity'::timestamptz)
 order by u.queued_at desc;

-- This view has no barrier of its own, so that its subqueries are run only for the rows that a query keeps. It must
-- read every other table by a subquery, never by a join: the planner could apply a reader's function to a joined
-- table's rows before it knows whose they are.
create or replace view runmoat.runs as
select r.id, r.kind, (select p.name from runmoat_private.principals as p where p.id = r.principal_id) as principal,
       r.language,
       case when runmoat_private.is_single(r.kind)
            then (select j.source from runmoat_private.jobs as j where j.execution_id = r.execution_id)
            else runmoat_private.shown_source(
                     r.id, (select j.source from runmoat_private.jobs as j where j.execution_id = r.execution_id))
       end as source,
       case when r.status = 'awaiting_approval' then runmoat_private.view_status(r.id) else r.status end as status,
       case when r.finished_at is null then runmoat_private.view_waiting_reason(r.id) else r.reason end as reason,
       r.labels, r.idempotency_key, r.queued_at, r.started_at, r.finished_at,
       (select e.exit_code from runmoat_private.executions as e where e.id = r.execution_id) as exit_code,
       (select e.signal from runmoat_private.executions as e where e.id = r.execution_id) as signal,
       (select e.passed from runmoat_private.executions as e where e.id = r.execution_id) as passed,
       (select coalesce(string_agg(o.text, '' order by o.number), '') from runmoat_private.latest_output as o
         where o.execution_id = r.execution_id and o.stream = 'stdout') as stdout,
       (select coalesce(string_agg(o.text, '' order by o.number), '') from runmoat_private.latest_output as o
         where o.execution_id = r.execution_id and o.stream = 'stderr') as stderr,
       (select coalesce(string_agg(o.data, '' order by o.number), '') from runmoat_private.latest_output as o
         where o.execution_id = r.execution_id and o.stream = 'stdout') as stdout_raw,
       (select coalesce(string_agg(o.data, '' order by o.number), '') from runmoat_private.latest_output as o
         where o.execution_id = r.execution_id and o.stream = 'stderr') as stderr_raw,
       (select e.wall_ms from runmoat_private.executions as e where e.id = r.execution_id) as wall_ms,
       (select e.cpu_ms from runmoat_private.executions as e where e.id = r.execution_id) as cpu_ms,
       (select e.peak_memory_bytes from runmoat_private.executions as e where e.id = r.execution_id)
           as peak_memory_bytes,
       r.principal_id,
       (select v.name from runmoat_private.policy_versions as v where v.id = r.policy_version_id) as policy, r.erased,
       (select t.task from runmoat_private.tasks as t where t.run_id = r.id) as task,
       case when r.finished_at is null then runmoat_private.view_waiting_code(r.id)
            else coalesce(r.reason_code,
                          (select runmoat_private.ended_code(null, r.status, e.signal, e.passed)
                             from runmoat_private.executions as e where e.id = r.execution_id),
                          runmoat_private.ended_code(null, r.status, null, null),
                          case when r.erased then 'erased' end) end as reason_code,
       (select e.verdict from runmoat_private.executions as e where e.id = r.execution_id) as verdict,
       (select e.score::float8 from runmoat_private.executions as e where e.id = r.execution_id) as score,
       (select runmoat_private.was_judged_outside(e.judged_outside, e.passed, e.mode)
          from runmoat_private.executions as e where e.id = r.execution_id) as judged_outside,
       (select p.name collate "default" from runmoat_private.problems as p
         where p.id = (select e.problem_id from runmoat_private.executions as e where e.id = r.execution_id)) as problem,
       (select p.version from runmoat_private.problems as p
         where p.id = (select e.problem_id from runmoat_private.executions as e where e.id = r.execution_id))
           as problem_version,
       r.session_id, r.cell,
       exists (select from runmoat_private.executions as e where e.id = r.execution_id and e.variables_lost offset 0)
           as variables_lost,
       r.tenant, r.after_id as after, r.start_at,
       (select v.value from runmoat_private.results as v where v.execution_id = r.execution_id) as result
  from runmoat_private.readable_runs as r;
comment on view runmoat.runs is 'One request, with the result of its latest execution.';

-- PostgreSQL uses no index for "labels @> ..." behind a security barrier, because that operator is not marked
-- leakproof. This function is inlined, so it reads only the columns that a query selects.
create or replace function runmoat.runs_with(labels jsonb)
returns setof runmoat.runs language sql stable
begin atomic
    select r.* from unnest(runmoat_private.readable_ids_with(runs_with.labels)) as m (id),
                    lateral (select * from runmoat.runs as v where v.id = m.id offset 0) as r;
end;
comment on function runmoat.runs_with is 'The rows of runmoat.runs that have these labels, found by an index.';

create or replace view runmoat.output with (security_barrier) as
select e.run_id, e.id as execution_id, o.attempt, o.number, o.stream, o.data,
       runmoat_private.chunk_text(o.data, o.repaired) as text, o.stored_at
  from runmoat_private.output as o
  join runmoat_private.executions as e on (e.run_id, e.number) = (o.run_id, o.execution)
  join runmoat_private.runs as r on r.id = e.run_id
 where (r.principal_id = (select runmoat_private.caller())
        and runmoat_private.in_reach(r.tenant, (select runmoat_private.caller_tenant())))
    or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.output is 'Output as it is printed, in chunks that are numbered within each attempt.';

create or replace view runmoat.steps with (security_barrier) as
select s.run_id, s.number, s.kind, s.outcome, s.note, s.model, s.prompt,
       coalesce(s.reply, (select string_agg(n.text, '' order by n.number) from runmoat_private.step_news as n
                           where (n.run_id, n.step, n.kind) = (s.run_id, s.number, 'reply'))) as reply,
       (select s.program -> 'files' ->> (t.options ->> 'entry') from runmoat_private.tasks as t
         where t.run_id = s.run_id and s.program is not null) as source,
       s.program -> 'files' as files, s.execution, s.prompt_tokens, s.reply_tokens, s.tries, s.started_at, s.finished_at
  from runmoat_private.steps as s join runmoat_private.runs as r on r.id = s.run_id
 where (r.principal_id = (select runmoat_private.caller())
        and runmoat_private.in_reach(r.tenant, (select runmoat_private.caller_tenant())))
    or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.steps is 'Each step that the agent took on a task.';

create or replace view runmoat.audit_events with (security_barrier) as
select r.id as run_id, e.chain_id, e.number, e.at, e.kind, e.actor, e.body::jsonb as detail, e.body, e.previous_hash,
       e.hash, case when e.number = 1 then r.salt end as salt
  from runmoat_private.whole_events as e left join runmoat_private.runs as r on r.id = e.chain_id
 where ((r.principal_id = (select runmoat_private.caller())
         or (r.id is null and e.actor = (select 'principal:' || runmoat_private.caller())))
        and runmoat_private.in_reach(r.tenant, (select runmoat_private.caller_tenant())))
    or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.audit_events is 'The hash-chained audit log.';
