-- Every view shows the caller its own rows, and an auditor all. Output is gathered only when a query selects it.

create or replace view runmoat.executions with (security_barrier) as
select e.id, e.run_id, e.number, j.language, j.mode, j.profile, j.entry, j.source, j.args, j.stdin as stdin_raw,
       j.expected_stdout, j.packages, e.source_sha256, e.limits, e.priority, e.status::text, e.reason,
       e.attempt as attempts, e.exit_code, e.signal, e.passed, e.wall_ms, e.compile_ms, e.cpu_ms, e.peak_memory_bytes,
       e.queued_at, e.started_at, e.finished_at,
       (select a.worker_id from runmoat_private.attempts as a
         where a.execution_id = e.id and a.number = e.attempt) as worker_id,
       e.installed,
       not exists (select from runmoat_private.files as f
                    where f.execution_id = e.id and f.path = j.entry) as entry_is_source,
       e.compiler_bytes, runmoat_private.ended_code(e.reason_code, e.status, e.signal, e.passed) as reason_code
  from runmoat_private.executions as e
  join runmoat_private.runs as r on r.id = e.run_id
  left join runmoat_private.jobs as j on j.execution_id = e.id
 where r.principal_id = (select runmoat_private.caller()) or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.executions is 'One program in one container.';

create or replace view runmoat.runs with (security_barrier) as
select r.id, r.kind, p.name as principal, r.language,
       case when runmoat_private.is_single(r.kind) then j.source
            else runmoat_private.shown_source(r.id, j.source) end as source,
       case when r.status = 'awaiting_approval' then runmoat_private.view_status(r) else r.status end as status,
       case when r.finished_at is null then runmoat_private.waiting_reason(r) else r.reason end as reason,
       r.labels, r.idempotency_key, r.queued_at, r.started_at, r.finished_at, e.exit_code, e.signal, e.passed,
       (select coalesce(string_agg(runmoat_private.chunk_text(o.data, o.repaired), '' order by o.number), '')
          from runmoat_private.output as o
         where (o.execution_id, o.attempt, o.stream) = (e.id, e.attempt, 'stdout')) as stdout,
       (select coalesce(string_agg(runmoat_private.chunk_text(o.data, o.repaired), '' order by o.number), '')
          from runmoat_private.output as o
         where (o.execution_id, o.attempt, o.stream) = (e.id, e.attempt, 'stderr')) as stderr,
       (select coalesce(string_agg(o.data, '' order by o.number), '') from runmoat_private.output as o
         where (o.execution_id, o.attempt, o.stream) = (e.id, e.attempt, 'stdout')) as stdout_raw,
       (select coalesce(string_agg(o.data, '' order by o.number), '') from runmoat_private.output as o
         where (o.execution_id, o.attempt, o.stream) = (e.id, e.attempt, 'stderr')) as stderr_raw,
       e.wall_ms, e.cpu_ms, e.peak_memory_bytes, r.principal_id, v.name as policy, r.salt is null as erased,
       (select t.task from runmoat_private.tasks as t where t.run_id = r.id) as task,
       case when r.finished_at is null then runmoat_private.view_waiting_code(r)
            else coalesce(runmoat_private.ended_code(r.reason_code, r.status, e.signal, e.passed),
                          case when r.salt is null then 'erased' end) end as reason_code
  from runmoat_private.runs as r
  left join runmoat_private.principals as p on p.id = r.principal_id
  left join runmoat_private.policy_versions as v on v.id = r.policy_version_id
  left join runmoat_private.executions as e on e.id = r.execution_id
  left join runmoat_private.jobs as j on j.execution_id = r.execution_id
 where r.principal_id = (select runmoat_private.caller()) or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.runs is 'One request, with the result of its latest execution.';

create or replace view runmoat.output with (security_barrier) as
select e.run_id, o.execution_id, o.attempt, o.number, o.stream, o.data,
       runmoat_private.chunk_text(o.data, o.repaired) as text, o.stored_at
  from runmoat_private.output as o
  join runmoat_private.executions as e on e.id = o.execution_id
  join runmoat_private.runs as r on r.id = e.run_id
 where r.principal_id = (select runmoat_private.caller()) or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.output is 'Output as it is printed, in chunks that are numbered within each attempt.';

create or replace view runmoat.steps with (security_barrier) as
select s.run_id, s.number, s.kind, s.outcome, s.note, s.model, s.prompt,
       coalesce(s.reply, (select string_agg(n.text, '' order by n.number) from runmoat_private.step_news as n
                           where (n.run_id, n.step, n.kind) = (s.run_id, s.number, 'reply'))) as reply,
       (select s.program -> 'files' ->> (t.options ->> 'entry') from runmoat_private.tasks as t
         where t.run_id = s.run_id and s.program is not null) as source,
       s.program -> 'files' as files, s.execution, s.prompt_tokens, s.reply_tokens, s.tries, s.started_at, s.finished_at
  from runmoat_private.steps as s join runmoat_private.runs as r on r.id = s.run_id
 where r.principal_id = (select runmoat_private.caller()) or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.steps is 'Each step that the agent took on a task.';

create or replace view runmoat.audit_events with (security_barrier) as
select r.id as run_id, e.chain_id, e.number, e.at, e.kind, e.actor, e.body::jsonb as detail, e.body, e.previous_hash,
       e.hash, case when e.number = 1 then r.salt end as salt
  from runmoat_private.events as e
  join runmoat_private.chains as c on c.id = e.chain_id
  left join runmoat_private.runs as r on r.id = e.chain_id
 where c.owner_id = (select runmoat_private.caller()) or (select runmoat_private.caller_has('runmoat_auditor'));
comment on view runmoat.audit_events is 'The hash-chained audit log.';
