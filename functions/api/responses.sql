-- Building responses, and reading what requests hold.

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

-- The reason code to send for an error. One that PostgreSQL itself raised has none, so its SQLSTATE stands in.
create or replace function runmoat_api.reason_code_of(p_reason_code text, p_sqlstate text)
returns text language sql immutable
return coalesce(nullif(p_reason_code, ''), 'sqlstate_' || p_sqlstate);

create or replace function runmoat_api.refuse(p_refusal runmoat_private.refusal, p_more jsonb default '{}')
returns runmoat_api.response language sql stable
return runmoat_api.failure(
    runmoat_api.status_of(p_refusal), runmoat_api.reason_code_of(p_refusal.reason_code, p_refusal.code),
    p_refusal.message, p_refusal.hint, p_more);

create or replace function runmoat_api.base64(p_bytes bytea)
returns text language sql immutable
return replace(encode(p_bytes, 'base64'), e'\n', '');

create or replace function runmoat_api.json_of(p_body bytea)
returns jsonb language sql stable
return coalesce(nullif(ltrim(convert_from(p_body, 'UTF8'), e'\ufeff'), ''), '{}')::jsonb;

-- Checks an object's members against a map of names to JSON types, and drops those that are null. A type may be
-- "strings", for an array of them, "integer", or several with "|" between.
create or replace function runmoat_api.members(p_given jsonb, p_types jsonb)
returns jsonb language plpgsql stable as $$
declare
    v_member record;
    v_kept jsonb := '{}'::jsonb;
begin
    if jsonb_typeof(p_given) <> 'object' then
        perform runmoat_private.reject(
            'bad_body', 'the body must be a JSON object', 'docs/api.md describes each route.');
    end if;
    for v_member in select m.key, m.value, p_types ->> m.key as type from jsonb_each(p_given) as m loop
        if v_member.type is null then
            perform runmoat_private.reject(
                'unknown_argument', format('unknown argument %s', runmoat_private.quoted(v_member.key)),
                coalesce('The arguments are: ' || (select string_agg(k, ', ' order by k)
                from jsonb_object_keys(p_types) as k) || '.', 'It takes none.'));
        end if;
        continue when v_member.value = 'null';
        if not (jsonb_typeof(v_member.value) = any (string_to_array(v_member.type, '|'))
                or (v_member.type = 'strings' and runmoat_private.is_text_list(v_member.value))
                or (v_member.type like '%integer' and v_member.value::text ~ '^-?\d{1,9}$')) then
            perform runmoat_private.reject(
                'wrong_type',
                format('%s must be of the type %s', v_member.key,
                       replace(v_member.type, 'strings', 'array of strings')),
                'docs/api.md describes each route.');
        end if;
        v_kept := v_kept || jsonb_build_object(v_member.key, v_member.value);
    end loop;
    return v_kept;
end;
$$;

create or replace function runmoat_api.texts(p_list jsonb)
returns text[] language sql immutable
return case when p_list is not null then array(select jsonb_array_elements_text(p_list)) end;

-- "true" waits as long as is allowed, and a number that many seconds. Returns the time to give up at.
create or replace function runmoat_api.wait_until(p_wait text)
returns timestamptz language plpgsql as $$
begin
    if p_wait !~ '^(true|false|\d{1,9}(\.\d{1,9})?)$' then
        perform runmoat_private.reject(
            'bad_wait', 'wait must be true, false or a number of seconds', 'The longest wait is 600 s.');
    end if;
    return clock_timestamp() + least(case p_wait when 'true' then 600 when 'false' then 0
                                                 else coalesce(p_wait::numeric, 0) end, 600) * interval '1 s';
end;
$$;

create or replace function runmoat_api.ms_until(p_time timestamptz)
returns numeric language sql
return runmoat_private.milliseconds(p_time - clock_timestamp());

-- Reads an id from a path or a query. Text that is not a UUID is treated as an id that does not exist.
create or replace function runmoat_api.id(p_text text)
returns uuid language plpgsql stable as $$
begin
    if coalesce(p_text !~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$', true) then
        raise exception 'nothing has the id %', runmoat_private.quoted(p_text)
            using errcode = 'no_data_found', constraint = 'bad_id', hint = 'An id is a UUID.';
    end if;
    return p_text::uuid;
end;
$$;
