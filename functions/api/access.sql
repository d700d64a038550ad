-- Which routes there are, and who may use each. docs/openapi.json describes them.

-- roles is null for a route that needs no credential, and empty for one that takes a token.
create or replace function runmoat_api.routes()
returns table (route text, roles text[]) language sql immutable as $$
    select unnest(r.routes), r.roles from (values
        (array['GET /healthz'], null::text[]),
        (array['POST /v1/execute', 'GET /v1/token'], '{}'),
        (array['POST /v1/runs', 'POST /v1/runs/{id}/cancel', 'POST /v1/runs/{id}/replay', 'POST /v1/cancel',
               'GET /v1/progress', 'POST /v1/tokens', 'POST /v1/runs/{id}/renew', 'POST /v1/runs/{id}/close',
               'POST /v1/tasks', 'POST /v1/runs/{id}/branch', 'POST /v1/runs/{id}/approve',
               'POST /v1/runs/{id}/reject', 'POST /mcp', 'POST /v1/mcp'], '{runmoat_user}'),
        (array['GET /v1/runs', 'GET /v1/runs/{id}', 'GET /v1/runs/{id}/output', 'GET /v1/runs/{id}/executions',
               'GET /v1/runs/{id}/changes', 'GET /v1/runs/{id}/files', 'GET /v1/runs/{id}/file',
               'GET /v1/runs/{id}/diagnostics', 'GET /v1/runs/{id}/policy', 'GET /v1/runs/{id}/events',
               'GET /v1/runs/{id}/receipt', 'GET /v1/runs/{id}/comparison', 'GET /v1/policy', 'GET /v1/audit/events',
               'GET /v1/audit/faults', 'GET /v1/runs/{id}/steps', 'GET /v1/runs/{id}/proposal'],
         '{runmoat_user, runmoat_auditor}'),
        (array['POST /v1/runs/{id}/erase'], '{runmoat_user, runmoat_admin}'),
        (array['GET /v1/languages', 'GET /v1/policies', 'GET /v1/principals'],
         '{runmoat_user, runmoat_auditor, runmoat_admin}'),
        (array['GET /v1/me', 'GET /v1/keys', 'POST /v1/keys', 'POST /v1/keys/{id}/revoke'],
         '{runmoat_user, runmoat_auditor, runmoat_admin, runmoat_monitor}'),
        (array['GET /metrics'], '{runmoat_auditor, runmoat_admin, runmoat_monitor}'),
        (array['GET /v1/workers', 'GET /v1/canary', 'GET /v1/audit/status', 'GET /v1/holds'],
         '{runmoat_auditor, runmoat_admin}'),
        (array['PUT /v1/policies/{id}', 'PATCH /v1/policies/{id}', 'POST /v1/policies/{id}/preview',
               'POST /v1/principals/{id}/policy', 'POST /v1/principals/{id}/suspend',
               'POST /v1/principals/{id}/reinstate', 'POST /v1/runs/{id}/hold', 'POST /v1/runs/{id}/release',
               'POST /v1/workers/{id}/drain', 'POST /v1/pause', 'POST /v1/resume', 'POST /v1/rotate'],
         '{runmoat_admin}')) as r (routes, roles)
$$;

-- For the rest of the transaction, the caller is whoever has the request's secret; with none, nobody.
create or replace function runmoat_api.present(p_request jsonb)
returns void language plpgsql as $$
begin
    perform set_config('runmoat.secret', coalesce(nullif(p_request ->> 'secret', ''), '-'), true),
            set_config('runmoat.write_secret', coalesce(p_request ->> 'write_secret', ''), true),
            set_config('runmoat.client', coalesce(p_request ->> 'client', ''), true);
end;
$$;

-- The response has no status if the caller has one of the roles.
create or replace function runmoat_api.check_roles(p_roles text[])
returns runmoat_api.response language plpgsql stable as $$
declare
    v_role text;
begin
    foreach v_role in array p_roles loop
        if runmoat_private.caller_has(v_role) then
            return null;
        end if;
    end loop;
    if runmoat_private.presented_secret() is not null and runmoat_private.identity() is null then
        return runmoat_api.failure(401, 'the API key is missing, unknown, expired or revoked, or its login has ended',
                                   'Send "Authorization: Bearer KEY". "runmoat key create" makes a key.');
    elsif runmoat_private.is_suspended(runmoat_private.identity()) then
        return runmoat_api.failure(403, 'your principal is suspended', 'An administrator can reinstate it.');
    end if;
    return runmoat_api.failure(403, format('this needs the role %s', array_to_string(p_roles, ' or ')),
                               format('Ask an administrator to grant you %s.', p_roles[1]));
end;
$$;

create or replace function runmoat_api.no_route(p_path text)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_allowed constant text := (select string_agg(split_part(r.route, ' ', 1), ', ') from runmoat_api.routes() as r
                                 where split_part(r.route, ' ', 2) = p_path);
    v_response runmoat_api.response;
begin
    if v_allowed is null then
        return runmoat_api.failure(404, 'there is no such route', '/openapi.json lists them.');
    end if;
    v_response := runmoat_api.failure(405, format('this route takes %s', v_allowed), null);
    v_response.headers := v_response.headers || jsonb_build_object('Allow', v_allowed);
    return v_response;
end;
$$;
