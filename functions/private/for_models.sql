-- Results, in a size that fits a model's context.

-- Shortens long text to its start and its end, which is where a model finds what it needs.
create or replace function runmoat_private.bounded(p_text text, p_each int default 4000)
returns text language sql immutable
return case when length(p_text) <= 2 * p_each then p_text
            else left(p_text, p_each) || e'\n[... ' || (length(p_text) - 2 * p_each)::text
                 || e' characters left out ...]\n' || right(p_text, p_each) end;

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
          from runmoat_private.executions as e, runmoat_private.output_text(e) as o
         where e.id = p_execution_id);
