-- All content, of any kind, against the digests in the event that names it. runs.sql says what a rule is, and
-- docs/formats.md specifies the bytes. Each "int4send(length(x)) || x" below is that page's sized(x).
create or replace function runmoat_private.content_faults(uuid[])
returns table (chain_id uuid, number int, fault text) language sql stable as $rule$
with upgrade as materialized (
    select e.at from runmoat_private.events as e
     where e.number = 1 and not starts_with(e.kind, 'run.') and e.kind = 'schema.migrated' order by e.at limit 1
), named as materialized (
    -- Each event that has digests, and the execution and part whose rows they are of. An erased run has none to check.
    select e.chain_id, e.number, r.salt, coalesce(x.number, 0) as execution,
           coalesce(e.body ->> 'attempt', e.body ->> 'step', '0')::int as part,
           case e.kind when 'step.finished' then jsonb_build_object('step', e.body -> 'digest')
                       when 'run.opened' then jsonb_build_object('task', e.body -> 'task')
                       else e.body -> 'digests' end as digests,
           case when e.at < (select at from upgrade) then '{layout, refusals}' else '{}' end::text[] as unrecorded,
           x.source_sha256, convert_to(x.language, 'UTF8') as language, convert_to(x.mode, 'UTF8') as mode,
           convert_to(x.profile, 'UTF8') as profile
      from (select chain_id, number, at, kind, body::jsonb from runmoat_private.events
             where ($1 is null or chain_id = any ($1)) and kind <> 'execution.started'
               and (number > 1 or starts_with(kind, 'run.')) offset 0) as e
     cross join lateral (select salt from runmoat_private.runs where id = e.chain_id and salt is not null limit 1) as r
      left join lateral (select * from runmoat_private.executions
                          where id = (e.body ->> 'execution')::uuid limit 1) as x on x.run_id = e.chain_id
     where e.body ?| '{digests, digest, task}' and e.body -> 'attempt' is distinct from '0'
       -- A job that was completed when its run stopped waiting is named by that event instead.
       and case when e.body ? 'waits' then not exists (
               select from runmoat_private.events as l
                where l.chain_id = e.chain_id and case when l.kind = 'execution.released' then l.body::jsonb ? 'digests' end)
           else true end
), pieces as not materialized (
    select c.*, c.kind = 'job' and c.field in ('source', 'expected_stdout') as is_before_stdin,
           case when c.field is null then c.bytes else
               coalesce(int4send(length(c.path_field)) || convert_to(c.path_field, 'UTF8')
                        || int4send(octet_length(c.path)) || convert_to(c.path, 'UTF8'), '')
               || coalesce(int4send(length(c.field)) || convert_to(c.field, 'UTF8')
                           || int4send(length(c.bytes)) || c.bytes, '')
               || case when c.blob_id is null then '' else
                      int4send(length(c.field || '_sha256')) || convert_to(c.field || '_sha256', 'UTF8')
                      || coalesce((select int4send(length(b.sha256)) || b.sha256
                                     from runmoat_private.blobs as b where b.id = c.blob_id), '') end
               || coalesce(int4send(10) || 'attributes'::bytea || int4send(octet_length(c.attributes::text))
                           || convert_to(c.attributes::text, 'UTF8'), '') end as piece,
           case when c.execution > 0 and c.part > 0 then
               concat(c.kind, ' ', c.number, ' ', c.field, ' ', length(c.bytes), ' ',
                      (extract(epoch from c.stored_at) * 1000000)::bigint, e'\n') end as layout
      from runmoat_private.content as c
), hashed as (
    -- The digest of each kind. A job begins with three fields of its execution's, and has stdin even if that has no
    -- row.
    -- A step has fields of its own on both sides of its texts, so it is hashed further down.
    select n.*, d.* from named as n, lateral (
        select jsonb_object_agg(k.kind, encode(sha256(n.salt || case when k.kind <> 'job' then k.bytes else
                   int4send(8) || 'language'::bytea || int4send(length(n.language)) || n.language
                   || int4send(4) || 'mode'::bytea || int4send(length(n.mode)) || n.mode
                   || int4send(7) || 'profile'::bytea || int4send(length(n.profile)) || n.profile
                   || coalesce(k.before_stdin, '')
                   || case when k.has_stdin then '' else int4send(5) || 'stdin'::bytea || int4send(0) end
                   || coalesce(k.bytes, '') end), 'hex')) filter (where not k.is_texts) as found,
               string_agg(k.bytes, '') filter (where k.is_texts) as texts, string_agg(k.layout, '') as layout,
               string_agg(k.source, '') as source, min(k.entry) as entry, bool_or(k.has_files) as has_files,
               bool_and(k.is_numbered or k.layout is not null) as is_numbered
          from (select p.kind, n.execution = 0 and n.digests ? p.kind as is_texts,
                       string_agg(p.piece, '') filter (where p.is_before_stdin) as before_stdin,
                       string_agg(p.piece, '') filter (where not p.is_before_stdin) as bytes,
                       string_agg(p.layout, '') as layout,
                       bool_or(p.field = 'stdin') as has_stdin, bool_or(p.field = 'content') as has_files,
                       string_agg(p.bytes, '') filter (where p.field = 'source') as source,
                       min(p.path) filter (where p.field = 'source') as entry,
                       min(p.number) = 1 and sum(p.number) = count(*) * (count(*) + 1) / 2 as is_numbered
                  from (select * from pieces as s
                         where (s.run_id, s.execution, s.part) = (n.chain_id, n.execution, n.part)
                         order by s.kind, s.number) as p
                 group by p.kind order by p.kind) as k) as d
), compared as (
    -- The event must have those digests, and these that go with a step, a job or an attempt.
    select h.chain_id, h.number, h.execution, h.part, h.is_numbered is not false and h.digests = ((case
        when h.execution = 0 then jsonb_build_object(case h.part when 0 then 'task' else 'step' end, (
            select encode(sha256(h.salt || string_agg(case when f.name is null then h.texts else
                              int4send(length(f.name)) || convert_to(f.name, 'UTF8')
                              || int4send(octet_length(f.value)) || convert_to(f.value, 'UTF8') end,
                          '' order by f.place)), 'hex')
              from (select) as one_row
              left join runmoat_private.step_states as t on (t.run_id, t.number) = (h.chain_id, nullif(h.part, 0)),
                   unnest(array['number', 'kind', 'outcome', 'model', null, 'execution', 'prompt_tokens',
                                'reply_tokens'],
                          array[h.part::text, coalesce(t.kind, 'task'), t.outcome, t.model, null, t.execution::text,
                                t.prompt_tokens::text, t.reply_tokens::text])
                   with ordinality as f (name, value, place)))
        when h.part = 0 then (
            select jsonb_build_object('source', encode(sha256(h.salt || e.bytes), 'hex'))
              from (select coalesce(case when h.has_files then (
                               select coalesce(c.bytes, (select b.bytes from runmoat_private.blobs as b
                                                          where b.id = c.blob_id))
                                 from runmoat_private.content as c
                                where (c.run_id, c.execution, c.part, c.field, c.path)
                                    = (h.chain_id, h.execution, 0, 'content', h.entry) limit 1) end, h.source)
                    offset 0) as e (bytes)
             where sha256(e.bytes) is not distinct from h.source_sha256)
        else (select jsonb_strip_nulls(jsonb_object(array[
                         'stdout', e, 'stderr', e, 'repaired', e, 'changes', e,
                         'layout', encode(sha256(h.salt || convert_to(h.layout, 'UTF8')), 'hex')]))
                from (select encode(sha256(h.salt), 'hex') offset 0) as empty (e))
        end || coalesce(h.found, '{}')) - h.unrecorded) as is_right
      from hashed as h offset 0
), misshapen as (
    -- The same bytes could be divided otherwise among rows and columns, and would then be shown otherwise.
    select c.run_id, c.execution, c.part from runmoat_private.content as c
     where ($1 is null or c.run_id = any ($1))
       and not ((c.path is null) = (c.path_field is null)
                and (c.path is not null) = coalesce(c.field in ('source', 'content', 'executable'), false)
                and (c.path is not null or (c.kind <> 'changes' and c.attributes is null
                                            and (c.blob_id is not null) = coalesce(c.field = 'problem', false)))
                and num_nonnulls(c.bytes, c.blob_id)
                    = case when c.path_field in ('deleted', 'refused') then 0 else 1 end
                and case when c.kind in ('stdout', 'stderr') then c.field is null
                         when c.kind = 'repaired' then c.field is not distinct from c.number::text
                         else c.field is not null or c.kind not in ('job', 'step', 'task') end
                and (c.stored_at is null or (c.execution > 0 and c.part > 0)))
)
select w.chain_id, w.number, case when w.execution = 0 then 'the stored task or steps differ from those recorded'
                                  when w.part = 0 then 'the stored source, input or files differ from those recorded'
                                  else 'the stored output or changes differ from those recorded' end
  from (select chain_id, number, execution, part from compared where not coalesce(is_right, false)
        union
        select n.chain_id, n.number, n.execution, n.part from misshapen as m
          join named as n on (n.chain_id, n.execution, n.part) = (m.run_id, m.execution, m.part)) as w
union all
select u.run_id, null, 'the run has content that no event records'
  from (select run_id, execution, part from runmoat_private.content where $1 is null or run_id = any ($1)
        except select chain_id, execution, part from named) as u
 where not exists (select from runmoat_private.attempts as a
                    where (a.run_id, a.execution, a.number) = (u.run_id, u.execution, u.part))
   and not exists (select from runmoat_private.step_states as t
                    where (t.run_id, 0, t.number) = (u.run_id, u.execution, u.part) and t.outcome is null)
union all
-- Live input is on record before its attempt ends, piece by piece.
select coalesce(e.chain_id, c.run_id), e.number, 'the stored input differs from that recorded'
  from (select chain_id, number, at, body::jsonb from runmoat_private.events
         where kind in ('input.sent', 'input.ended') and ($1 is null or chain_id = any ($1)) offset 0) as e
  full join (select * from runmoat_private.content where kind = 'input' and ($1 is null or run_id = any ($1))) as c
         on (c.run_id, c.number) = (e.chain_id, (e.body ->> 'piece')::int)
  join runmoat_private.runs as r on r.id = coalesce(e.chain_id, c.run_id) and r.salt is not null
 where (e.at, case when e.body ? 'input' then 'bytes' else 'end' end,
        coalesce(e.body ->> 'input', encode(sha256(r.salt), 'hex')), 0)
       is distinct from (c.stored_at, c.field, encode(sha256(r.salt || c.bytes), 'hex'),
                         num_nonnulls(c.path, c.path_field, c.blob_id, c.attributes))
union all
select h.run_id, null, case when h.run_id is null then 'a large file is stored that no run holds'
                            else 'a large file of the run differs from the one recorded' end
  from (select id, principal_id, sha256 = sha256(bytes) as is_intact from runmoat_private.blobs
         where $1 is null or id in (select blob_id from runmoat_private.content where run_id = any ($1)) offset 0) as b
  left join (select distinct blob_id, run_id from runmoat_private.content
              where blob_id is not null and ($1 is null or run_id = any ($1))) as h on h.blob_id = b.id
  left join runmoat_private.runs as r on r.id = h.run_id
 where case when h.run_id is null
            then not exists (select from runmoat_private.released_blobs as l where l.blob_id = b.id)
                 and not exists (select from runmoat_private.problem_pieces as l where l.blob_id = b.id)
            else not b.is_intact or b.principal_id is distinct from r.principal_id end
$rule$;
