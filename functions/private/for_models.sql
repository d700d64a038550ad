-- Results, in a size that fits a model's context.

-- Shortens long text to its start and its end, which is where a model finds what it needs.
create or replace function runmoat_private.bounded(p_text text, p_each int default 4000)
returns text language sql immutable
return case when length(p_text) <= 2 * p_each then p_text
            else left(p_text, p_each) || e'\n[... ' || (length(p_text) - 2 * p_each)::text
                 || e' characters left out ...]\n' || right(p_text, p_each) end;

-- The cases of a graded execution, those that were not accepted first. Of one that is not a sample, a model gets only the
-- verdict: its name, reason and output could all tell it the hidden data.
create or replace function runmoat_private.cases_for_model(p_execution_id uuid)
returns jsonb language sql stable
return (select jsonb_agg(jsonb_strip_nulls(jsonb_build_object('number', c.number, 'verdict', c.verdict) || case
                   when not c.sample then '{}'
                   when c.place > 5 then jsonb_build_object('name', c.name, 'reason', c.reason)
                   else jsonb_build_object('name', c.name, 'reason', c.reason,
                                           'stdout', runmoat_private.bounded(nullif(c.stdout, ''), 500),
                                           'stderr', runmoat_private.bounded(nullif(c.stderr, ''), 750)) end)
                   order by c.number)
          from (select l.*, row_number() over (partition by l.sample order by l.verdict = 'accepted', l.number) as place
                  from runmoat_private.cases as l where l.execution_id = p_execution_id
                 order by l.verdict = 'accepted', l.number limit 100) as c);

-- The first displays, each with its plain text and the media types that it has.
create or replace function runmoat_private.displays_for_model(p_execution_id uuid)
returns jsonb language sql stable
return (select jsonb_agg(jsonb_build_object(
                   'number', d.number, 'media_types', d.types,
                   'text', runmoat_private.bounded(runmoat_private.readable(d.text), greatest(200, 4000 / d.total)::int))
                   order by d.number)
          from (select l.number, array_agg(l.media_type order by l.place) as types, count(*) over () as total,
                       (array_agg(l.data order by l.media_type <> 'text/plain')
                        filter (where l.media_type like 'text/%'))[1] as text
                  from runmoat_private.displays as l where l.execution_id = p_execution_id
                 group by l.number order by l.number limit 20) as d);

create or replace function runmoat_private.result_for_model(p_execution_id uuid)
returns jsonb language sql stable
return (select jsonb_build_object(
                   'status', e.status, 'reason', e.reason, 'exit_code', e.exit_code, 'signal', e.signal,
                   'reason_code', runmoat_private.ended_code(e.reason_code, e.status, e.signal, e.passed),
                   'passed', e.passed, 'wall_ms', e.wall_ms, 'stdout', runmoat_private.bounded(o.stdout),
                   'stderr', runmoat_private.bounded(o.stderr),
                   'truncated', greatest(length(o.stdout), length(o.stderr)) > 8000,
                   'diagnostics', array(select to_jsonb(d) || jsonb_build_object('message', left(d.message, 500))
                                          from runmoat_private.diagnose(e.id) as d
                                         order by d.kind = 'warning' limit 20),
                   'changes', array(select jsonb_strip_nulls(jsonb_build_object(
                                               'path', c.path, 'change', c.change, 'size', c.size,
                                               'reason', c.reason))
                                      from runmoat_private.changes as c
                                     where c.execution_id = e.id
                                       and runmoat_private.file_type(c.attributes) <> 'folder' order by c.path limit 50))
               || jsonb_strip_nulls(jsonb_build_object(
                      'verdict', e.verdict, 'score', e.score, 'judged_outside', e.judged_outside,
                      'cases', runmoat_private.cases_for_model(e.id), 'variables_lost', e.variables_lost,
                      'displays', runmoat_private.displays_for_model(e.id)))
          from runmoat_private.executions as e, runmoat_private.output_text(e) as o
         where e.id = p_execution_id);
