-- One table for all that users give to a run and get from it. docs/formats.md says how its rows are hashed.
--
-- The functions and views of the version before still depend on the tables that this replaces. So those are renamed to
-- end in "_retired", and "runmoat migrate" drops them once it has replaced the functions.

-- A large file, stored once for each principal. Nothing here is unique: a worker must never wait for a user's open
-- transaction that is storing the same bytes. If two store them at once, both copies are kept.
create table runmoat_private.blobs (
    id           bigint generated always as identity primary key,
    principal_id uuid not null,
    sha256       bytea not null,
    bytes        bytea not null
);
create index on runmoat_private.blobs (principal_id, sha256);

-- Blobs that an erased run held. Each is deleted unless another run holds it too.
create table runmoat_private.released_blobs (
    blob_id bigint not null
);
alter table runmoat_private.released_blobs replica identity full;

-- The rows that share a run, an execution and a part are named by one audit event, which has a digest for each kind.
create table runmoat_private.content (
    run_id     uuid not null,
    execution  int not null,  -- its number; 0 for what belongs to the run itself
    part       int not null,  -- of an execution: 0 for its job, or an attempt's number. Of a run: a step's number
    number     int not null,  -- the row's place in its digest, from 1
    kind       text collate "C" not null,
    path_field text collate "C",  -- what the path is: "entry", "file", "executable", or a change such as "added"
    path       text collate "C",
    field      text collate "C",  -- what the bytes are, such as "stdin"; null for a stream of output
    bytes      bytea,
    blob_id    bigint,  -- where the bytes are, in place of "bytes"
    attributes jsonb,   -- more about a path, such as its mode and time
    stored_at  timestamptz,
    primary key (run_id, execution, part, kind, number)
);
create index on runmoat_private.content (blob_id) where blob_id is not null;

-- PostgreSQL's default compression takes longer than storing the bytes does.
do $$
begin
    alter table runmoat_private.content alter bytes set compression lz4;
    alter table runmoat_private.blobs alter bytes set compression lz4;
exception when feature_not_supported then
    null;  -- this server was built without it
end;
$$;

insert into runmoat_private.content (run_id, execution, part, number, kind, path_field, path, field, bytes)
select e.run_id, e.number, 0, row_number() over (partition by e.id order by p.section, p.place, p.path), 'job',
       p.path_field, p.path, p.field, p.bytes
  from runmoat_private.executions as e join runmoat_private.jobs as j on j.execution_id = e.id, lateral (
       select 1, 0::bigint, 'entry', j.entry collate "C", 'source', convert_to(j.source, 'UTF8')
       union all select 2, 0, null, null, 'expected_stdout', convert_to(j.expected_stdout, 'UTF8')
       union all select 3, 0, null, null, 'stdin', nullif(j.stdin, '')
       union all select 4, n, null, null, 'arg', convert_to(a, 'UTF8') from unnest(j.args) with ordinality as t (a, n)
       union all select 5, n, null, null, 'package', convert_to(a, 'UTF8')
                   from unnest(j.packages) with ordinality as t (a, n)
       union all select 6, 0, case when f.executable then 'executable' else 'file' end, f.path, 'content', f.content
                   from runmoat_private.files as f where f.execution_id = e.id
       ) as p (section, place, path_field, path, field, bytes)
 where p.bytes is not null;

insert into runmoat_private.content (run_id, execution, part, number, kind, field, bytes, stored_at)
select e.run_id, e.number, o.attempt, o.number, p.*
  from runmoat_private.executions as e join runmoat_private.output as o on o.execution_id = e.id, lateral (
       values (o.stream, null, o.data, o.stored_at),
              ('repaired', o.number::text, convert_to(o.repaired, 'UTF8'), null)) as p (kind, field, bytes, stored_at)
 where p.bytes is not null;

insert into runmoat_private.content (run_id, execution, part, number, kind, path_field, path, field, bytes)
select c.run_id, c.execution, c.attempt, c.number, p.*
  from (select e.run_id, e.number as execution, e.attempt, x.*,
               row_number() over (partition by e.id order by x.path) as number
          from runmoat_private.executions as e join runmoat_private.changes as x on x.execution_id = e.id) as c,
       lateral (values ('changes', c.change, c.path, case when c.executable then 'executable' else 'content' end,
                        c.content),
                       ('refusals', null, null, c.reason_code, convert_to(c.reason, 'UTF8'))
               ) as p (kind, path_field, path, field, bytes)
 where p.kind = 'changes' or p.bytes is not null;

insert into runmoat_private.content (run_id, execution, part, number, kind, field, bytes)
select s.run_id, 0, s.number, row_number() over (partition by s.run_id, s.number order by p.place), s.kind, p.field,
       convert_to(p.text, 'UTF8')
  from (select run_id, number, 'step' as kind, array[prompt, reply, program::text, feedback, note] as texts
          from runmoat_private.steps
        union all
        select run_id, 0, 'task', array[task, null, options::text] from runmoat_private.tasks) as s,
       unnest('{prompt, reply, program, feedback, note}'::text[], s.texts) with ordinality as p (field, text, place)
 where p.text is not null;

-- All of a step but its texts.
create table runmoat_private.step_states (
    run_id        uuid not null references runmoat_private.runs,
    number        int not null,
    kind          text not null,
    outcome       text,
    model         text,
    execution     int,
    prompt_tokens int,
    reply_tokens  int,
    tries         int not null default 0,
    started_at    timestamptz not null,
    finished_at   timestamptz,
    primary key (run_id, number),
    check ((outcome is null) = (finished_at is null))
);
insert into runmoat_private.step_states
select run_id, number, kind, outcome, model, execution, prompt_tokens, reply_tokens, tries, started_at, finished_at
  from runmoat_private.steps;

-- An execution takes over what is not content from its job, and its worker from its attempt. It keeps only the limits
-- that differ from its policy's. Of its ticket it keeps, until it ends, only what cannot be written out again.
alter table runmoat_private.executions rename limits to own_limits;
alter table runmoat_private.executions
    alter own_limits drop not null,
    add language text, add mode text, add profile text,  -- null once it is erased
    add worker_id uuid,  -- of its latest attempt
    add job_digest bytea, add ticket_key int, add ticket_signature bytea;

create function pg_temp.ticket_part(p_ticket text, p_part int)
returns bytea language sql
return (select decode(rpad(translate(p, '-_', '+/'), (length(p) + 3) / 4 * 4, '='), 'base64')
          from split_part(p_ticket, '.', p_part) as p);

update runmoat_private.executions as e
   set own_limits = (select jsonb_object_agg(l.key, l.value)
                       from runmoat_private.runs as r
                       join runmoat_private.policy_versions as v on v.id = r.policy_version_id,
                            jsonb_each(e.own_limits) as l
                      where r.id = e.run_id and l.value is distinct from v.rules -> l.key),
       (language, mode, profile) = (select j.language, j.mode, j.profile
                                      from runmoat_private.jobs as j where j.execution_id = e.id),
       worker_id = (select a.worker_id from runmoat_private.attempts as a
                     where (a.execution_id, a.number) = (e.id, e.attempt)),
       (ticket_key, job_digest, ticket_signature) = (
           select (convert_from(pg_temp.ticket_part(j.ticket, 1), 'UTF8')::jsonb ->> 'kid')::int,
                  decode(convert_from(pg_temp.ticket_part(j.ticket, 2), 'UTF8')::jsonb ->> 'job', 'hex'),
                  pg_temp.ticket_part(j.ticket, 3)
             from runmoat_private.jobs as j where j.execution_id = e.id and e.finished_at is null);
drop function pg_temp.ticket_part;

alter table runmoat_private.jobs rename to jobs_retired;
alter table runmoat_private.files rename to files_retired;
alter table runmoat_private.changes rename to changes_retired;
alter table runmoat_private.output rename to output_retired;
alter table runmoat_private.tasks rename to tasks_retired;
alter table runmoat_private.steps rename to steps_retired;

-- A file of a request that is being checked. A large one has no content here: it is the blob, or is still in the
-- request's argument "files" under given_as.
alter type runmoat_private.file add attribute size int, add attribute blob_id bigint, add attribute given_as text;
