-- The routes of tasks.

create or replace function runmoat_api.create_task(p_body jsonb, p_query jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_members constant jsonb := runmoat_api.members(p_body, '{
        "task": "string", "language": "string", "tests": "string", "source": "string", "files": "object",
        "entry": "string", "packages": "strings", "approve": "boolean", "labels": "object", "wait": "boolean|number",
        "problem": "string", "mode": "string", "tenant": "string"}');
    v_refusal runmoat_private.refusal;
begin
    return runmoat_api.answer_run(
        runmoat.solve(v_members ->> 'task', v_members ->> 'language', v_members ->> 'tests', v_members ->> 'source',
                      v_members -> 'files', v_members ->> 'entry', runmoat_api.texts(v_members -> 'packages'),
                      (v_members -> 'approve')::boolean, v_members -> 'labels', v_members ->> 'problem',
                      v_members ->> 'mode', v_members ->> 'tenant'),
        201, coalesce(v_members ->> 'wait', p_query ->> 'wait'), p_query ->> 'output');
exception when insufficient_privilege or program_limit_exceeded or configuration_limit_exceeded then
    get stacked diagnostics v_refusal.code = returned_sqlstate, v_refusal.message = message_text,
                            v_refusal.hint = pg_exception_hint, v_refusal.reason_code = constraint_name;
    perform runmoat_private.record_action('task.refused', jsonb_build_object('code', v_refusal.code));
    return runmoat_api.refuse(runmoat_api.in_own_words(v_refusal, p_query, p_body));
end;
$$;
