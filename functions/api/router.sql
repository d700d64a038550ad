-- From a request to the function that answers it. A request is {method, path, query, headers}, and from a bridge also
-- {secret, write_secret, client, resume, abandoned, unpacked}.

create or replace function runmoat_api.route_run(p_route text, p_id uuid, p_query jsonb, p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_reason constant text := case when p_route !~ '/(branch|approve|reject)$'
                                   then runmoat_api.members(p_body, '{"reason": "string"}') ->> 'reason' end;
    v_response runmoat_api.response;
begin
    if p_route like 'GET %' then
        perform runmoat_private.find_run(p_id);
    end if;
    case replace(p_route, '/v1/runs/{id}', '')
    when 'GET ' then return runmoat_api.answer_run(p_id, 200, p_query ->> 'wait', p_query ->> 'output');
    when 'GET /output' then return runmoat_api.page_of_output(p_id, p_query ->> 'cursor');
    when 'GET /executions' then return runmoat_api.list_executions(p_id);
    when 'GET /changes' then return runmoat_api.list_changes(p_id, coalesce((p_query ->> 'content')::boolean, true));
    when 'GET /files' then
        return runmoat_api.ok((select json_agg(json_build_object('path', f.path, 'size', length(f.content),
                                                                 'executable', f.executable))
                                 from runmoat.files(p_id) as f));
    when 'GET /file' then
        v_response := runmoat_api.content('application/octet-stream', runmoat_api.find_file(p_id, p_query ->> 'path'));
        v_response.headers := v_response.headers || '{"Content-Disposition": "attachment"}';
        return v_response;
    when 'GET /diagnostics' then return runmoat_api.ok((select json_agg(d) from runmoat.diagnostics(p_id) as d));
    when 'GET /policy' then return runmoat_api.ok(json_build_object('text', runmoat.explain_policy(p_id)));
    when 'GET /events' then
        return runmoat_api.ok((select json_agg(json_build_object(
                                          'number', e.number, 'at', e.at, 'kind', e.kind, 'actor', e.actor,
                                          'detail', e.body::json, 'hash', encode(e.hash, 'hex')) order by e.number)
                                 from runmoat_private.events as e where e.chain_id = p_id));
    when 'GET /receipt' then
        v_response := runmoat_api.reply(200, runmoat.receipt(p_id));
        return case when v_response.body is not null then v_response
                    else runmoat_api.failure(409, 'the run has not ended, or its events have not been sealed',
                                             'A notary seals them within a second or two.') end;
    when 'GET /comparison' then return runmoat_api.compare(p_id, runmoat_api.id(p_query ->> 'with'));
    when 'GET /steps' then
        return runmoat_api.ok((select json_agg(s order by s.number) from runmoat.steps as s where s.run_id = p_id));
    when 'GET /proposal' then return runmoat_api.ok(runmoat.proposal(p_id));
    when 'POST /branch' then return runmoat_api.branch(p_id, p_body);
    when 'POST /approve', 'POST /reject' then return runmoat_api.decide(p_id, p_route like '%/approve', p_body);
    when 'POST /cancel' then return runmoat_api.changed(runmoat.cancel(p_id));
    when 'POST /replay' then
        return runmoat_api.answer_run(runmoat.replay(p_id), 201, p_query ->> 'wait', p_query ->> 'output');
    when 'POST /erase' then return runmoat_api.changed(runmoat.erase(p_id));
    when 'POST /renew' then return runmoat_api.ok(runmoat.renew_token(p_id));
    when 'POST /close' then return runmoat_api.changed(runmoat.close(p_id));
    when 'POST /hold' then return runmoat_api.changed(runmoat.hold(p_id, v_reason));
    when 'POST /release' then return runmoat_api.changed(runmoat.release(p_id, v_reason));
    else raise exception 'the route % has no handler', p_route;
    end case;
end;
$$;

create or replace function runmoat_api.search_audit(p_query jsonb)
returns runmoat_api.response language sql stable
return runmoat_api.ok((
    select json_agg(to_jsonb(e) || jsonb_build_object('cursor', e.cursor::text))
      from runmoat.search_audit(
               (p_query ->> 'since')::timestamptz, (p_query ->> 'until')::timestamptz, p_query ->> 'principal',
               p_query ->> 'credential', (p_query ->> 'client')::inet, (p_query ->> 'worker')::uuid,
                   p_query ->> 'image',
               p_query ->> 'package', p_query ->> 'source_sha256', (p_query ->> 'run')::uuid,
               (p_query ->> 'after')::bigint, least(coalesce((p_query ->> 'limit')::int, 100), 10000)) as e));

create or replace function runmoat_api.create_key(p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_members constant jsonb := runmoat_api.members(p_body, '{"name": "string", "lifetime": "string"}');
    v_key constant text := runmoat.create_key(v_members ->> 'name', (v_members ->> 'lifetime')::interval);
begin
    return runmoat_api.reply(201, (select json_build_object('id', c.id, 'key', v_key)
                                     from runmoat_private.credentials as c
                                    where c.secret_sha256 = sha256(runmoat_private.utf8(v_key))));
end;
$$;

create or replace function runmoat_api.route_admin(p_route text, p_name text, p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_members constant jsonb := runmoat_api.members(
        p_body, '{"reason": "string", "policy": "string", "key": "string", "revoke_tokens": "boolean"}');
    v_reason constant text := v_members ->> 'reason';
begin
    case p_route
    when 'POST /v1/principals/{id}/policy' then
        perform runmoat.assign_policy(p_name, v_members ->> 'policy');
        return runmoat_api.changed(true);
    when 'POST /v1/principals/{id}/suspend' then return runmoat_api.changed(runmoat.suspend(p_name, v_reason));
    when 'POST /v1/principals/{id}/reinstate' then return runmoat_api.changed(runmoat.reinstate(p_name, v_reason));
    when 'POST /v1/workers/{id}/drain' then return runmoat_api.changed(runmoat.drain(runmoat_api.id(p_name)));
    when 'POST /v1/pause' then return runmoat_api.changed(runmoat.pause(v_reason));
    when 'POST /v1/resume' then return runmoat_api.changed(runmoat.resume(v_reason));
    when 'POST /v1/rotate' then
        if coalesce(v_members ->> 'key', '') not in ('ticket', 'token') then
            perform runmoat_private.reject('key must be "ticket" or "token"', 'For example: {"key": "token"}.');
        end if;
        return runmoat_api.ok(json_build_object('key_id', case
            when v_members ->> 'key' = 'ticket' then runmoat.rotate_ticket_key()
            else runmoat.rotate_token_key(coalesce((v_members -> 'revoke_tokens')::boolean, false)) end));
    else raise exception 'the route % has no handler', p_route;
    end case;
end;
$$;

create or replace function runmoat_api.route(p_route text, p_name text, p_query jsonb, p_body jsonb)
returns runmoat_api.response language plpgsql as $$
begin
    case p_route
    when 'POST /v1/runs' then return runmoat_api.create_run(p_body, p_query);
    when 'POST /v1/execute' then return runmoat_api.execute(runmoat_private.presented_secret(), p_body);
    when 'POST /v1/tasks' then return runmoat_api.create_task(p_body, p_query);
    when 'POST /v1/mcp' then return runmoat_api.mcp_step(p_body);
    when 'GET /v1/runs' then return runmoat_api.list_runs(p_query);
    when 'POST /v1/cancel' then return runmoat_api.cancel_matching(p_body);
    when 'GET /v1/progress' then
        return runmoat_api.await_batch(jsonb_build_object('labels', coalesce((p_query ->> 'labels')::jsonb, '{}'),
                                                          'until', runmoat_api.wait_until(p_query ->> 'wait')));
    when 'POST /v1/tokens' then return runmoat_api.delegate(p_body);
    when 'GET /v1/token' then return runmoat_api.describe_token(runmoat_private.presented_secret());
    when 'GET /v1/policy' then return runmoat_api.ok(json_build_object('text', runmoat.explain_policy()));
    when 'GET /v1/me' then
        return runmoat_api.ok(json_build_object(
            'principal', (select p from runmoat.principals as p where p.id = runmoat_private.caller()),
            'roles', array(select r
                           from unnest('{runmoat_user, runmoat_auditor, runmoat_admin, runmoat_monitor}'::text[])
                                  as r where runmoat_private.caller_has(r))));
    when 'POST /v1/keys' then return runmoat_api.create_key(p_body);
    when 'POST /v1/keys/{id}/revoke' then return runmoat_api.changed(runmoat.revoke_key(runmoat_api.id(p_name)));
    when 'GET /v1/keys' then
        return runmoat_api.ok((select json_agg(k) from (select * from runmoat.keys
                                                         order by created_at desc limit 5000) as k));
    when 'GET /v1/languages'
        then return runmoat_api.ok((select json_agg(l order by l.name) from runmoat.languages as l));
    when 'GET /v1/policies' then return runmoat_api.ok((select json_agg(p order by p.name) from runmoat.policies as p));
    when 'PUT /v1/policies/{id}', 'PATCH /v1/policies/{id}' then
        return runmoat_api.ok(runmoat_private.change_policy(
            p_name, p_body, p_route like 'PATCH %', (p_query ->> 'confirm')::boolean,
            (p_query ->> 'if_version')::bigint));
    when 'POST /v1/policies/{id}/preview' then
        return runmoat_api.ok((select runmoat.preview_policy(p_name, m -> 'rules', (m -> 'only_named')::boolean)
                                 from runmoat_api.members(p_body, '{"rules": "object", "only_named": "boolean"}') as m));
    when 'GET /v1/principals' then
        return runmoat_api.ok((select json_agg(p order by p.name) from runmoat.principals as p));
    when 'GET /v1/workers' then
        return runmoat_api.ok((select json_agg(w) from (select * from runmoat.workers
                                                         order by lease_expires_at desc limit 1000) as w));
    when 'GET /v1/canary' then
        return runmoat_api.ok((select json_agg(c) from (select * from runmoat.canary_results
                                                         order by checked_at desc limit 200) as c));
    when 'GET /v1/holds' then return runmoat_api.ok((select json_agg(h) from runmoat.holds as h));
    when 'GET /v1/audit/status' then return runmoat_api.ok((select to_json(s) from runmoat.audit_status as s));
    when 'GET /v1/audit/events' then return runmoat_api.search_audit(p_query);
    when 'GET /v1/audit/faults' then
        return runmoat_api.ok((select json_agg(f) from runmoat.verify_audit((p_query ->> 'run')::uuid) as f));
    when 'GET /metrics' then
        return runmoat_api.content('text/plain; version=0.0.4', runmoat_private.utf8(runmoat.metrics()));
    when 'GET /healthz' then return runmoat_api.check_health();
    else return runmoat_api.route_admin(p_route, p_name, p_body);
    end case;
end;
$$;

create or replace function runmoat_api.resume(p_route text, p_wait jsonb, p_abandoned boolean)
returns runmoat_api.response language sql
return case when p_route = 'POST /mcp' then runmoat_api.mcp_await(p_wait, p_abandoned)
            when p_route = 'POST /v1/execute' then runmoat_api.await_execution(p_wait)
            when p_route = 'GET /v1/progress' then runmoat_api.await_batch(p_wait)
            else runmoat_api.await_run(p_wait) end;

create or replace function runmoat_api.dispatch(p_request jsonb, p_body bytea)
returns runmoat_api.response language plpgsql as $$
declare
    v_parts constant text[] := regexp_match(p_request ->> 'path',
                                            '^(/v1/(?:runs|keys|policies|principals|workers))/([^/]+)(.*)$');
    v_path constant text := coalesce(v_parts[1] || '/{id}' || v_parts[3], p_request ->> 'path');
    v_route constant text := (p_request ->> 'method') || ' ' || v_path;
    v_query constant jsonb := coalesce(p_request -> 'query', '{}');
    v_roles text[];
    v_response runmoat_api.response;
    v_body jsonb;
begin
    select r.roles into v_roles from runmoat_api.routes() as r where r.route = v_route;
    if not found then
        return runmoat_api.no_route(v_path);
    elsif v_roles <> '{}' then
        v_response := runmoat_api.check_roles(v_roles);
    elsif v_roles = '{}' and not runmoat_private.is_service() then
        v_response := runmoat_api.failure(403, 'a token can be used only through a bridge', null);
    end if;
    if v_response.status is not null then
        return v_response;
    elsif p_request ? 'resume' then
        return runmoat_api.resume(v_route, p_request -> 'resume', p_request -> 'abandoned' is not null);
    elsif v_route = 'POST /mcp' then
        return runmoat_api.mcp_message(p_body, coalesce(p_request -> 'headers', '{}'),
                                       left(p_request #>> '{headers,mcp-session-id}', 100));
    end if;
    v_body := runmoat_api.json_of(p_body);
    return case when v_parts[1] = '/v1/runs'
                then runmoat_api.route_run(v_route, runmoat_api.id(v_parts[2]), v_query, v_body)
                else runmoat_api.route(v_route, v_parts[2], v_query, v_body) end;
end;
$$;

-- An error undoes all that the request did.
create or replace function runmoat_api.answer(p_request jsonb, p_body bytea)
returns runmoat_api.response language plpgsql as $$
declare
    v_foreign constant boolean := runmoat_api.is_foreign(p_request ->> 'path');
    v_refusal runmoat_private.refusal;
begin
    if v_foreign then
        return runmoat_api.in_dialect(p_request ->> 'path', runmoat_api.dispatch_foreign(p_request, p_body));
    end if;
    return runmoat_api.dispatch(p_request, p_body);
exception when others then
    get stacked diagnostics v_refusal.code = returned_sqlstate, v_refusal.message = message_text,
                            v_refusal.hint = pg_exception_hint;
    if runmoat_api.is_our_problem(v_refusal) then
        raise;
    end if;
    return case when v_foreign then runmoat_api.in_dialect(p_request ->> 'path', runmoat_api.refuse(v_refusal))
                else runmoat_api.refuse(v_refusal) end;
end;
$$;

create or replace function runmoat.request(
    method text, path text, query jsonb default null, inout body bytea default null, out status int)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set enable_seqscan = off set timezone = 'UTC' as $$
declare
    v_response constant runmoat_api.response := runmoat_api.answer(
        jsonb_build_object('method', method, 'path', path, 'query', coalesce(query, '{}')), body);
begin
    if v_response.wait_for is not null then
        perform runmoat_private.reject('runmoat.request cannot wait', 'Use runmoat.wait.');
    end if;
    status := v_response.status;
    body := v_response.body;
end;
$$;
comment on function runmoat.request is 'Answers a request of the HTTP API as you, with no bridge. It does not wait.';
