-- The routes for an outside agent that holds a token.

create or replace function runmoat_api.budget_of(p_run_id uuid)
returns jsonb language sql stable
return (select to_jsonb(runmoat_private.budget(r)) from runmoat_private.runs as r where r.id = p_run_id);

-- Waits for an execution that a token requested. The token is not checked again: it was valid when the execution was
-- admitted, and may expire before the result is read.
create or replace function runmoat_api.await_execution(p_wait jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_execution runmoat_private.executions;
    v_left_ms numeric := runmoat_api.ms_until((p_wait ->> 'until')::timestamptz);
begin
    select e.* into strict v_execution from runmoat_private.executions as e
     where e.id = (p_wait ->> 'execution')::uuid;
    if v_execution.finished_at is null and v_left_ms > 0 then
        return runmoat_api.later(v_execution.id, v_left_ms, p_wait);
    end if;
    return runmoat_api.ok(runmoat_private.result_for_model(v_execution.id) || jsonb_build_object(
        'run_id', v_execution.run_id, 'execution', v_execution.number,
        'remaining', runmoat_api.budget_of(v_execution.run_id)));
end;
$$;

create or replace function runmoat_api.execute(p_token text, p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_done record;
begin
    perform runmoat_private.token_run(p_token);
    v_done := runmoat_private.execute_with_token(
        p_token, runmoat_private.request_from_json(runmoat_api.members(p_body, runmoat_private.request_types())));
    if (v_done.refusal).code is not null then
        return runmoat_api.refuse(v_done.refusal,
                                  jsonb_build_object('remaining', runmoat_api.budget_of(v_done.run_id)));
    end if;
    return runmoat_api.await_execution(
        jsonb_build_object('execution', v_done.execution_id, 'until', runmoat_api.wait_until('true')));
end;
$$;

create or replace function runmoat_api.describe_token(p_token text)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_run_id constant uuid := runmoat_private.token_run(p_token);
begin
    return runmoat_api.ok((
        select jsonb_build_object('run_id', r.id, 'languages', o.languages, 'remaining', runmoat_api.budget_of(r.id),
                                  'policy', runmoat_private.explain(r))
          from runmoat_private.runs as r join runmoat_private.open_runs as o on o.run_id = r.id where r.id = v_run_id));
end;
$$;

create or replace function runmoat_api.delegate(p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_members constant jsonb := runmoat_api.members(
        p_body, '{"languages": "strings", "max_executions": "integer", "labels": "object", "tenant": "string"}');
    v_languages constant text[] := runmoat_api.texts(v_members -> 'languages');
    v_refusal runmoat_private.refusal := runmoat_private.check_grant(
        v_languages, (v_members -> 'max_executions')::int,
        (runmoat_private.policy_of(runmoat_private.acting_principal())).rules);
begin
    if v_refusal.code is not null then
        perform runmoat_private.record_action('token.refused', jsonb_build_object('code', v_refusal.code));
        return runmoat_api.refuse(v_refusal);
    end if;
    return runmoat_api.reply(201, to_json(runmoat.delegate(v_languages, (v_members -> 'max_executions')::int,
                                                           v_members -> 'labels', v_members ->> 'tenant')));
end;
$$;
