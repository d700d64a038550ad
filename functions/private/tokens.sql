-- Tokens: the right to request executions for one run. Only PostgreSQL makes and verifies them.

create or replace function runmoat_private.mint_token(p_run runmoat_private.runs)
returns table (token text, expires_at timestamptz) language plpgsql as $$
declare
    v_rules jsonb := runmoat_private.rules_of(p_run);
    v_credential constant runmoat_private.credentials := runmoat_private.presented_credential();
    v_token runmoat_private.tokens;
begin
    insert into runmoat_private.tokens (run_id, credential_id, expires_at)
    values (p_run.id, v_credential.id, least(v_credential.expires_at, to_timestamp(
                ceil(extract(epoch from clock_timestamp()) + (v_rules -> 'token_life_ms')::numeric / 1000))))
    returning * into v_token;
    return query
    select runmoat_private.sign_jwt(jsonb_build_object(
               'aud', 'runmoat-execute', 'scope', 'sandbox:execute', 'sub', p_run.principal_id, 'run', p_run.id,
               'jti', v_token.id, 'exp', extract(epoch from v_token.expires_at)::bigint, 'languages', o.languages,
               'budgets', jsonb_build_object('executions', o.max_executions, 'run_ms', v_rules -> 'max_run_ms'),
               'limits', runmoat_private.ticket_limits(v_rules)), k.id, k.secret),
           v_token.expires_at
      from runmoat_private.open_runs as o, (select * from runmoat_private.token_keys order by id desc limit 1) as k
     where o.run_id = p_run.id;
end;
$$;

-- Whether whoever made a token may still act: a token ends with its maker's key, login and role. The built-in agent's
-- tokens are exempt. They never leave runmoat, and a task, like any queued run, outlives the key that submitted it.
create or replace function runmoat_private.issuer_is_valid(p_token runmoat_private.tokens)
returns boolean language sql stable
return (select not o.tokens_handed_out
            or (runmoat_private.principal_has(r.principal_id, 'runmoat_user')
                and (p_token.credential_id is null
                     or exists (select from runmoat_private.credentials as c
                                 where c.id = p_token.credential_id and runmoat_private.is_live(c))))
          from runmoat_private.open_runs as o join runmoat_private.runs as r on r.id = o.run_id
         where o.run_id = p_token.run_id);

-- Verifies a token, and returns its run. Nothing in it is parsed until its signature has been checked, so it cannot
-- choose its own algorithm or key. Signatures are compared by their digests, so that timing reveals nothing of the
-- right one.
create or replace function runmoat_private.token_run(p_token text)
returns uuid language plpgsql stable as $$
declare
    v_parts text[] := case when length(p_token) < 4096 then regexp_match(p_token, '^([-\w]+\.([-\w]+))\.([-\w]+)$') end;
    v_claims jsonb;
begin
    if exists (select from runmoat_private.token_keys as k
                where sha256(runmoat_private.utf8(v_parts[3])) = sha256(runmoat_private.utf8(runmoat_private.base64url(
                          runmoat_private.hmac_sha256(runmoat_private.utf8(v_parts[1]), k.secret))))) then
        v_claims := convert_from(decode(rpad(translate(v_parts[2], '-_', '+/'), (length(v_parts[2]) + 3) / 4 * 4, '='),
                                        'base64'), 'UTF8')::jsonb;
    end if;
    if not coalesce(v_claims @> '{"iss": "runmoat", "aud": "runmoat-execute", "scope": "sandbox:execute"}'
                    and (v_claims -> 'exp')::bigint > extract(epoch from clock_timestamp()), false)
       or not exists (select from runmoat_private.tokens as t
                       where t.id::text = v_claims ->> 'jti' and t.run_id = (v_claims ->> 'run')::uuid
                         and runmoat_private.issuer_is_valid(t)) then
        raise exception 'the token is not valid, has expired, or its run or the key that made it has ended'
            using errcode = 'invalid_authorization_specification', constraint = 'bad_token',
                  hint = 'Its owner can renew it while the run is open, or open another.';
    end if;
    return (v_claims ->> 'run')::uuid;
end;
$$;

create or replace function runmoat_private.check_token_use(
    p_run runmoat_private.runs, p_language text, p_timeout_ms numeric)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_languages text[] := (select o.languages from runmoat_private.open_runs as o where o.run_id = p_run.id);
    v_left record := runmoat_private.budget(p_run);
begin
    if runmoat_private.is_suspended(p_run.principal_id)
       or exists (select from runmoat_private.cancel_requests as c where c.run_id = p_run.id) then
        return runmoat_private.refusal('invalid_authorization_specification', 'run_closed',
                                       'the token''s run is being closed', 'Its owner can open another.');
    elsif p_language <> all (v_languages) then
        return runmoat_private.forbidden(
            'language_not_allowed', format('this token does not allow the language %s', p_language),
            format('It allows %s.', array_to_string(v_languages, ', ')));
    elsif v_left.executions < 1 then
        return runmoat_private.used_up('max_executions', 'this run has used all its executions (max_executions)',
                                       'Its owner can open another.');
    elsif v_left.run_ms < coalesce(p_timeout_ms, 1) then
        return runmoat_private.used_up(
            'max_run_ms', format('this run has %s ms of its time left (max_run_ms)', v_left.run_ms),
            'Ask for a shorter timeout, or have its owner open another.');
    end if;
    return null;
end;
$$;

-- A token reaches no other run, so files_from can only mean the files that its own last execution left.
create or replace function runmoat_private.check_token_request(p_run_id uuid, p_request runmoat_private.request)
returns runmoat_private.refusal language sql stable
return case when p_request.files_from <> p_run_id or p_request.idempotency_key is not null or p_request.labels <> '{}'
                 or p_request.interactive
                 or num_nonnulls(p_request.session, p_request.tenant, p_request.after, p_request.start_at) > 0
    then runmoat_private.invalid(
        'bad_token_request',
        'with a token there are no labels, idempotency_key, session, live input, tenant, after or start_at, and '
        'files_from can name only its own run',
        'Leave them out.') end;

-- Queues an execution for a token's run. A refusal is returned and not raised, so that its audit event commits. The
-- run's row is locked, so the budget is exact.
create or replace function runmoat_private.execute_with_token(
    p_token text, p_request runmoat_private.request,
    out run_id uuid, out execution_id uuid, out refusal runmoat_private.refusal)
language plpgsql as $$
declare
    v_language runmoat_private.languages := runmoat_private.find_language(p_request.language);
    v_run runmoat_private.runs;
    v_rules jsonb;
    v_request runmoat_private.request := p_request;
    v_inherit uuid;
    v_step record;
    v_count int;
    v_idle boolean;
    v_left_ms bigint;
    v_members text;
begin
    run_id := runmoat_private.token_run(p_token);
    select r.* into strict v_run from runmoat_private.runs as r where r.id = run_id for no key update;
    perform runmoat_private.token_run(p_token);  -- the run may have closed during the wait
    v_rules := runmoat_private.rules_of(v_run);
    refusal := coalesce(
        runmoat_private.check_token_use(v_run, v_language.name, runmoat_private.milliseconds(p_request.timeout)),
        runmoat_private.check_token_request(v_run.id, p_request));
    if refusal.code is null then
        select e.id into v_inherit from runmoat_private.executions as e
         where e.run_id = p_request.files_from and e.finished_at is not null order by e.number desc limit 1;
        if not found then  -- there are no files yet
            v_request.files_from := null;
        end if;
        v_step := runmoat_private.check_request(v_run.principal_id, v_language, v_rules, v_request, v_request.files,
                                                v_inherit);
        refusal := v_step.refusal;
    end if;
    if refusal.code is not null then
        perform runmoat_private.append_event(
            run_id, 'execution.refused', 'principal:' || v_run.principal_id,
            runmoat_private.describe_caller() || jsonb_build_object(
                'code', refusal.code, 'reason_code', refusal.reason_code, 'language', v_language.name,
                'reason', runmoat_private.salted_digest(v_run.salt, runmoat_private.utf8(refusal.message))));
        return;
    end if;

    select count(*), count(*) = count(e.finished_at) into v_count, v_idle
      from runmoat_private.executions as e where e.run_id = v_run.id;
    execution_id := gen_random_uuid();
    v_run.execution_id := execution_id;
    v_run.language := v_language.name;
    v_run.queued_at := clock_timestamp();
    if v_idle then
        update runmoat_private.runs as r set execution_id = v_run.execution_id, language = v_run.language
         where r.id = v_run.id;
    end if;
    v_left_ms := (runmoat_private.budget(v_run)).run_ms;
    v_members := runmoat_private.add_execution(
        v_run, v_step.request, v_step.files, v_request.files,
        (select v from runmoat_private.policy_versions as v where v.id = v_run.policy_version_id),
        case when (v_step.problem).spec is not null then jsonb_build_object('max_run_ms', v_left_ms)
             else jsonb_build_object('timeout_ms', least((v_rules -> 'timeout_ms')::bigint, v_left_ms)) end,
        v_count + 1, v_idle, p_problem => v_step.problem);
    perform runmoat_private.append_event(
        run_id, 'execution.submitted', 'principal:' || v_run.principal_id,
        concat('{"language":', to_json(v_language.name), runmoat_private.caller_members(), v_members, '}')::jsonb,
        v_run.queued_at);
end;
$$;
