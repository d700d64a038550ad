-- A request: the arguments of a run, as the type runmoat_private.request.
--
-- To add an argument, add an attribute to that type in a migration, name it in runmoat.submit and runmoat.run, and use
-- it. HTTP, MCP, tokens and idempotency keys find it in the type, and a replay in the job's column of the same name.

create or replace function runmoat_private.with_defaults(p_request runmoat_private.request)
returns runmoat_private.request language plpgsql immutable as $$
declare
    v_request runmoat_private.request := p_request;
begin
    v_request.profile := lower(coalesce(
        v_request.profile, case when v_request.grade is null and v_request.problem is null then 'default' else 'fast' end));
    v_request.mode := lower(coalesce(v_request.mode, 'run'));
    v_request.labels := coalesce(v_request.labels, '{}');
    v_request.priority := coalesce(v_request.priority, 0);
    v_request.env := nullif(v_request.env, '{}');
    v_request.interactive := nullif(v_request.interactive, false);
    return v_request;
end;
$$;

-- Each argument's type in JSON. An interval may also be given as a number, under its name with "_ms". This reads the
-- catalogue, but is declared immutable so that it is worked out once for each plan: only a migration changes the type,
-- and that replaces this function too.
create or replace function runmoat_private.request_types()
returns jsonb language sql immutable as $$
    select jsonb_object_agg(m.name, m.type)
      from pg_attribute as a,
           lateral (select a.attname::text, case a.atttypid when 'text[]'::regtype then 'strings'
                                                            when 'int'::regtype then 'integer'
                                                            when 'jsonb'::regtype then 'object'
                                                            when 'boolean'::regtype then 'boolean' else 'string' end
                    union all
                    select a.attname || '_ms', 'integer' where a.atttypid = 'interval'::regtype) as m (name, type)
     where a.attrelid = 'runmoat_private.request'::regclass and not a.attisdropped
$$;

-- The members must have the types above. Bytes are in base64. Changing an object copies all of it, which may be many
-- megabytes, so that is done only if it must be.
create or replace function runmoat_private.request_from_json(p_members jsonb)
returns runmoat_private.request language plpgsql stable as $$
declare
    v_intervals constant jsonb := (select jsonb_object_agg(left(k, -3), (p_members ->> k) || ' ms')
                                     from jsonb_object_keys(p_members) as k where right(k, 3) = '_ms');
    v_request runmoat_private.request := jsonb_populate_record(
        null::runmoat_private.request, case when v_intervals is null and not p_members ? 'stdin_raw' then p_members
                                            else p_members - 'stdin_raw' || coalesce(v_intervals, '{}') end);
begin
    v_request.stdin_raw := decode(p_members ->> 'stdin_raw', 'base64');
    return runmoat_private.with_defaults(v_request);
end;
$$;

-- Equal requests have equal digests, however their language is spelled. Stored digests must stay right, so the
-- arguments of release 0.1.0 keep their places in the list below. Any later one is added by name, and only if it is
-- set.
create or replace function runmoat_private.request_digest(
    p_request runmoat_private.request, p_files jsonb, p_language text)
returns bytea language sql stable set intervalstyle = iso_8601 set timezone = 'UTC'
return sha256(runmoat_private.utf8(jsonb_build_array(
    coalesce(p_language, p_request.language), p_request.source,
    encode(sha256(coalesce(p_request.stdin_raw, runmoat_private.utf8(p_request.stdin), '')), 'hex'),
    coalesce(p_request.args, '{}'), extract(epoch from p_request.timeout), p_request.memory_mb, p_request.profile,
    p_request.mode, p_request.expected_stdout, p_request.files_from, p_request.entry,
    coalesce(p_request.packages, '{}'), p_request.labels, p_request.priority)::text)
    || sha256(runmoat_private.utf8(coalesce(p_files::text, '')))
    || (select runmoat_private.utf8(coalesce(jsonb_object_agg(m.key, m.value)::text, ''))
          from jsonb_each(to_jsonb(p_request)) as m
         where m.value <> 'null' and m.key in (select a.attname from pg_attribute as a
                                                where a.attrelid = 'runmoat_private.request'::regclass
                                                  and a.attnum > 17)));  -- the release had 17
