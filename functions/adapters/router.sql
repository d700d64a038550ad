-- The routes of Piston's and Judge0's APIs. docs/integrations.md describes them.

create or replace function runmoat_api.is_foreign(p_path text)
returns boolean language sql immutable
return p_path ~ '^/(api|submissions|languages|statuses|about|config_info)(/|$)';

create or replace function runmoat_api.dispatch_foreign(p_request jsonb, p_body bytea)
returns runmoat_api.response language plpgsql as $$
declare
    v_path constant text := regexp_replace(rtrim(p_request ->> 'path', '/'), '^/api/v2/piston/', '/api/v2/');
    v_parts constant text[] := regexp_match(v_path, '^(/submissions|/languages)/(?!batch$|all$)([^/]+)$');
    v_route constant text := (p_request ->> 'method') || ' ' || coalesce(v_parts[1] || '/{id}', v_path);
    v_query constant jsonb := coalesce(p_request -> 'query', '{}');
    v_response constant runmoat_api.response := runmoat_api.check_roles('{runmoat_user}');
begin
    if v_response.status is not null then
        return v_response;
    end if;
    case
    when v_route = 'GET /api/v2/runtimes' then return runmoat_api.piston_runtimes();
    when v_route = 'POST /api/v2/execute' then
        return case when p_request ? 'resume' then runmoat_api.piston_await(p_request -> 'resume', p_request ? 'abandoned')
                    else runmoat_api.piston_execute(runmoat_api.json_of(p_body)) end;
    when v_route in ('POST /submissions', 'POST /submissions/batch') then
        return case when p_request ? 'resume' then runmoat_api.judge0_await(p_request -> 'resume', v_query)
                    else runmoat_api.judge0_create(v_route like '%/batch', runmoat_api.json_of(p_body), v_query,
                                                   p_request -> 'unpacked') end;
    when v_route ~ '^GET /(submissions/(batch|\{id\})|languages(/all|/\{id\})?|statuses|about|config_info)$' then
        return runmoat_api.judge0_get(v_route, v_parts[2], v_query);
    else
        return runmoat_api.failure(404, 'Not Found', null);
    end case;
end;
$$;
