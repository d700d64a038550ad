-- The routes of tasks.

create or replace function runmoat_api.create_task(p_body jsonb, p_query jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_members constant jsonb := runmoat_api.members(p_body, '{
        "task": "string", "language": "string", "tests": "string", "source": "string", "files": "object",
        "entry": "string", "packages": "strings", "approve": "boolean", "labels": "object", "wait": "boolean|number"}');
    v_refusal runmoat_private.refusal;
begin
    return runmoat_api.answer_run(
        runmoat.solve(v_members ->> 'task', v_members ->> 'language', v_members ->> 'tests', v_members ->> 'source',
                      v_members -> 'files', v_members ->> 'entry', runmoat_api.texts(v_members -> 'packages'),
                      (v_members -> 'approve')::boolean, v_members -> 'labels'),
        201, coalesce(v_members ->> 'wait', p_query ->> 'wait'), p_query ->> 'output');
exception when insufficient_privilege or program_limit_exceeded or configuration_limit_exceeded then
    get stacked diagnostics v_refusal.code = returned_sqlstate, v_refusal.message = message_text,
                            v_refusal.hint = pg_exception_hint;
    perform runmoat_private.record_action('task.refused', jsonb_build_object('code', v_refusal.code));
    return runmoat_api.refuse(v_refusal);
end;
$$;

create or replace function runmoat_api.branch(p_run_id uuid, p_body jsonb)
returns runmoat_api.response language sql
return (select runmoat_api.answer_run(
                   runmoat.branch(p_run_id, (m -> 'step')::int, m ->> 'hint', (m -> 'approve')::boolean, m -> 'labels'),
                   201, m ->> 'wait', null)
          from runmoat_api.members(p_body, '{"step": "integer", "hint": "string", "approve": "boolean",
                                             "labels": "object", "wait": "boolean|number"}') as m);

create or replace function runmoat_api.decide(p_run_id uuid, p_approved boolean, p_body jsonb)
returns runmoat_api.response language sql
return (select runmoat_api.changed(runmoat_private.decide(p_run_id, p_approved, m ->> 'note', (m -> 'step')::int))
          from runmoat_api.members(p_body, '{"note": "string", "step": "integer"}') as m);
