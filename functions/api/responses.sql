-- Building responses.

create or replace function runmoat_api.reply(p_status int, p_body json)
returns runmoat_api.response language sql stable
return (p_status, '{"Content-Type": "application/json"}'::jsonb, runmoat_private.utf8(p_body::text),
        null::uuid, null::int, null::jsonb)::runmoat_api.response;

create or replace function runmoat_api.ok(p_body anyelement)
returns runmoat_api.response language sql stable as $$
    select runmoat_api.reply(200, coalesce(to_json(p_body), '[]'))
$$;

create or replace function runmoat_api.changed(p_changed boolean)
returns runmoat_api.response language sql stable
return runmoat_api.reply(200, json_build_object('changed', p_changed));

-- For a function that returns nothing, and has raised if it could not make its change.
create or replace function runmoat_api.done(p_result text)
returns runmoat_api.response language sql volatile
return runmoat_api.changed(p_result is not null);

create or replace function runmoat_api.content(p_type text, p_body bytea, p_headers jsonb default '{}')
returns runmoat_api.response language sql stable
return (200, jsonb_build_object('Content-Type', p_type) || p_headers, p_body, null::uuid, null::int,
        null::jsonb)::runmoat_api.response;

create or replace function runmoat_api.later(p_id uuid, p_after_ms numeric, p_resume jsonb, p_event json default null)
returns runmoat_api.response language sql stable
return (null::int, null::jsonb, runmoat_private.utf8(p_event::text), p_id, ceil(p_after_ms)::int,
        p_resume)::runmoat_api.response;

-- The code is a SQLSTATE, or the name of one. Asking for more time or memory than the policy gives is forbidden;
-- sending more than it takes is too large.
create or replace function runmoat_api.status_of(p_refusal runmoat_private.refusal)
returns int language sql immutable
return case when p_refusal.code in ('28000', 'invalid_authorization_specification') then 401
            when p_refusal.code in ('42501', 'insufficient_privilege') then 403
            when p_refusal.code = 'P0002' then 404
            when p_refusal.code in ('23505', 'unique_violation', '55000') then 409
            when p_refusal.code in ('54000', 'program_limit_exceeded')
                then case when p_refusal.reason_code ~ '^over_max_|(memory_mb|timeout_ms)$' then 403 else 413 end
            when p_refusal.code in ('53400', 'configuration_limit_exceeded') then 429
            when p_refusal.code ~ '^(22|54|2201B)' or p_refusal.code = 'invalid_parameter_value' then 400
            when p_refusal.code ~ '^(25006|40|53|55P03|57)' then 503
            else 500 end;

-- Whether an error goes to the bridge as it is, and not to the client as a response: our own fault, which the bridge
-- logs, or a read-only server, which makes it try the next host.
create or replace function runmoat_api.must_raise(p_refusal runmoat_private.refusal)
returns boolean language sql immutable
return runmoat_api.status_of(p_refusal) = 500 or p_refusal.code = '25006';

create or replace function runmoat_api.failure(
    p_status int, p_reason_code text, p_message text, p_hint text, p_more jsonb default '{}')
returns runmoat_api.response language plpgsql stable as $$
declare
    v_response runmoat_api.response := runmoat_api.reply(p_status, json_build_object('error', jsonb_strip_nulls(
        jsonb_build_object(
            'code', case p_status when 400 then 'bad_request' when 401 then 'unauthorized' when 403 then 'forbidden'
                                  when 404 then 'not_found' when 405 then 'method_not_allowed' when 409 then 'conflict'
                                  when 413 then 'too_large' when 429 then 'limit_reached' when 503 then 'unavailable'
                                  else 'internal' end,
            'reason_code', p_reason_code, 'message', left(p_message, 1000), 'hint', nullif(p_hint, ''))
        || p_more)));
begin
    v_response.headers := v_response.headers || case p_status when 401 then '{"WWW-Authenticate": "Bearer"}'
                                                              when 503 then '{"Retry-After": "1"}'
                                                              else '{}' end::jsonb;
    return v_response;
end;
$$;

-- The most bytes that the bridge can take as this request's answer; null if there is no such limit.
create or replace function runmoat_api.room()
returns bigint language sql stable
return nullif(current_setting('runmoat.room', true), '')::bigint;

-- If an answer of this size would not fit, undoes the request. The bridge asks again once it has that much room.
create or replace function runmoat_api.require_room(p_bytes bigint)
returns void language plpgsql stable as $$
begin
    if p_bytes > runmoat_api.room() then
        raise exception '%', p_bytes using errcode = 'out_of_memory', constraint = 'needs_room';
    end if;
end;
$$;

create or replace function runmoat_api.refuse(p_refusal runmoat_private.refusal, p_more jsonb default '{}')
returns runmoat_api.response language sql stable
return runmoat_api.failure(
    runmoat_api.status_of(p_refusal), p_refusal.reason_code, p_refusal.message, p_refusal.hint, p_more);

create or replace function runmoat_api.base64(p_bytes bytea)
returns text language sql immutable
return replace(encode(p_bytes, 'base64'), e'\n', '');
