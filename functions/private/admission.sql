-- From a request to a queued execution, or to a refusal.

-- Puts the run's current execution in the queue. Its place comes from the run's ordinal, so a retry goes back in ahead
-- of newer runs.
create or replace function runmoat_private.enqueue(p_run runmoat_private.runs, p_priority int, p_lane text)
returns void language plpgsql as $$
begin
    insert into runmoat_private.queue (execution_id, run_id, principal_id, rank, ordinal, language, lane)
    values (p_run.execution_id, p_run.id, p_run.principal_id, -p_priority::bigint, p_run.ordinal, p_run.language,
            p_lane);
    perform pg_notify('runmoat_queue', '');
end;
$$;

-- The parts of a request that a worker is sent. It has no ticket yet.
create or replace function runmoat_private.job_for(p_run runmoat_private.runs, p_request runmoat_private.request)
returns runmoat_private.jobs language plpgsql stable as $$
declare
    v_job runmoat_private.jobs;
begin
    v_job.execution_id := p_run.execution_id;
    v_job.language := p_run.language;
    v_job.mode := p_request.mode;
    v_job.profile := p_request.profile;
    v_job.entry := p_request.entry;
    v_job.source := p_request.source;
    v_job.stdin := coalesce(p_request.stdin_raw, runmoat_private.utf8(p_request.stdin), '');
    v_job.args := coalesce(p_request.args, '{}');
    v_job.expected_stdout := p_request.expected_stdout;
    v_job.packages := coalesce(p_request.packages, '{}');
    return v_job;
end;
$$;

-- Stores the execution that p_run names, for the one worker that p_rules may name. With p_at_once, also queues it.
-- Returns what the audit log says of it.
create or replace function runmoat_private.add_execution(
    p_run runmoat_private.runs, p_request runmoat_private.request, p_files runmoat_private.file[], p_rules jsonb,
    p_number int default 1, p_at_once boolean default true)
returns jsonb language plpgsql as $$
declare
    v_job runmoat_private.jobs := runmoat_private.job_for(p_run, p_request);
    v_lane text := coalesce(p_rules ->> 'worker', p_rules ->> 'isolation');
    v_entry bytea;
    v_limits jsonb := runmoat_private.ticket_limits(p_rules);
    v_digests jsonb;
begin
    if p_request.timeout is not null or p_request.memory_mb is not null then
        v_limits := v_limits || jsonb_strip_nulls(jsonb_build_object(
            'timeout_ms', runmoat_private.milliseconds(p_request.timeout), 'memory_mb', p_request.memory_mb));
    end if;
    if p_files is not null then
        select f.content into v_entry from unnest(p_files) as f where f.path = v_job.entry;
        v_job.source := coalesce(v_job.source, runmoat_private.readable(v_entry));
    end if;

    insert into runmoat_private.executions (id, run_id, number, priority, limits, lane, source_sha256, queued_at)
    values (p_run.execution_id, p_run.id, p_number, p_request.priority, v_limits, v_lane,
            sha256(coalesce(v_entry, runmoat_private.utf8(v_job.source))), p_run.queued_at);
    if p_files is not null then
        insert into runmoat_private.files select p_run.execution_id, f.* from unnest(p_files) as f;
    end if;
    v_digests := runmoat_private.job_digests(v_job, p_run.salt, p_files is not null);
    v_job.ticket := runmoat_private.sign_ticket(jsonb_build_object(
        'sub', p_run.execution_id, 'run', p_run.id, 'principal', p_run.principal_id, 'job', v_digests -> 'job',
        'limits', v_limits, 'isolation', p_rules -> 'isolation'));
    insert into runmoat_private.jobs values (v_job.*);
    if p_at_once then
        perform runmoat_private.enqueue(p_run, p_request.priority, v_lane);
    end if;
    return jsonb_build_object('execution', p_run.execution_id, 'mode', v_job.mode, 'profile', v_job.profile,
                              'packages', v_job.packages, 'digests', v_digests);
end;
$$;

-- Runs every check. On success the request names its entry point, and files holds the rest of the workspace.
create or replace function runmoat_private.check_request(
    p_principal_id uuid, p_language runmoat_private.languages, p_rules jsonb, inout request runmoat_private.request,
    out files runmoat_private.file[], out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_entry text := coalesce(runmoat_private.plain_path(request.entry), p_language.definition ->> 'entry');
    v_gathered record;
    v_size int;
begin
    refusal := coalesce(
        runmoat_private.check_language(request, p_language, p_rules),
        runmoat_private.check_source(request, p_language, p_rules),
        runmoat_private.check_input(request, p_rules),
        runmoat_private.check_limits(request, p_rules),
        case when cardinality(request.packages) > 0
             then runmoat_private.check_packages(p_language, request.packages, p_rules) end,
        runmoat_private.check_labels(request.labels),
        runmoat_private.check_key(request.idempotency_key),
        case when request.entry is not null then runmoat_private.check_path(v_entry) end);
    if refusal.code is null and (request.files is not null or request.files_from is not null) then
        v_gathered := runmoat_private.gather_files(p_principal_id, request, v_entry, p_rules);
        files := v_gathered.files;
        refusal := v_gathered.refusal;
    end if;
    if refusal.code is null and request.source is null then
        select length(f.content) into v_size from unnest(files) as f where f.path = v_entry;
        if found then
            refusal := runmoat_private.over_limit('the entry point''s size in bytes', v_size, 'source_bytes', p_rules);
        elsif request.mode = 'run' or request.entry is not null then
            refusal := runmoat_private.invalid(
                'no_entry', format('the entry point %s is not among the files', runmoat_private.quoted(v_entry)),
                'Pass its text as the source, or name one of the files as entry.');
        else
            v_entry := null;  -- a project to test or lint needs none
        end if;
    end if;
    request.entry := v_entry;
    if refusal.code is null and cardinality(request.packages) > 0 then
        request.packages := runmoat_private.package_set(p_language, request.packages);
    end if;
end;
$$;

-- The part of a run's first audit event that all kinds of run share.
create or replace function runmoat_private.describe_run(
    p_run runmoat_private.runs, p_policy runmoat_private.policy_versions)
returns jsonb language sql stable
return runmoat_private.describe_caller() || jsonb_build_object(
    'run_kind', p_run.kind, 'language', p_run.language,
    'policy', p_policy.name, 'policy_sha256', encode(p_policy.digest, 'hex'),
    'labels', runmoat_private.salted_digest(p_run.salt, runmoat_private.utf8(p_run.labels::text)));

create or replace function runmoat_private.record_refusal(
    p_run runmoat_private.runs, p_policy runmoat_private.policy_versions, p_refusal runmoat_private.refusal)
returns uuid language plpgsql as $$
declare
    v_run runmoat_private.runs := p_run;
    v_earlier uuid;
begin
    select r.id into v_earlier from runmoat_private.runs as r
     where r.principal_id = p_run.principal_id and r.idempotency_key = p_run.idempotency_key and not r.admitted
       and r.request_digest = p_run.request_digest;
    if found then
        return v_earlier;
    end if;
    if (runmoat_private.check_labels(v_run.labels)).code is not null then
        v_run.labels := '{}'::jsonb;
    end if;
    v_run.status := 'refused';
    v_run.reason := format('Refused: %s. %s', p_refusal.message, p_refusal.hint);
    v_run.reason_code := p_refusal.reason_code;
    v_run.admitted := false;
    v_run.ordinal := v_run.ordinal - 1;
    v_run.execution_id := null;
    v_run.finished_at := v_run.queued_at;
    insert into runmoat_private.runs values (v_run.*);
    perform runmoat_private.begin_chain(
        v_run.id, v_run.principal_id, 'run.refused',
        runmoat_private.describe_run(v_run, p_policy) || jsonb_build_object(
            'code', p_refusal.code, 'reason_code', p_refusal.reason_code,
            'reason', runmoat_private.salted_digest(v_run.salt, runmoat_private.utf8(v_run.reason))));
    return v_run.id;
end;
$$;

create or replace function runmoat_private.new_run(
    p_principal_id uuid, p_policy_version_id bigint, p_language text, p_request runmoat_private.request)
returns runmoat_private.runs language plpgsql as $$
declare
    v_run runmoat_private.runs;
begin
    v_run.id := gen_random_uuid();
    v_run.kind := 'program';
    v_run.principal_id := p_principal_id;
    v_run.policy_version_id := p_policy_version_id;
    v_run.language := p_language;
    v_run.status := 'queued';
    v_run.labels := p_request.labels;
    v_run.admitted := true;
    v_run.ordinal := runmoat_private.ordinal_at(p_principal_id, 'infinity') + 1;
    v_run.salt := runmoat_private.random_bytes(16);
    v_run.execution_id := gen_random_uuid();
    v_run.queued_at := clock_timestamp();
    if p_request.idempotency_key is not null and runmoat_private.check_key(p_request.idempotency_key) is null then
        v_run.idempotency_key := p_request.idempotency_key;
        v_run.request_digest := runmoat_private.request_digest(p_request, p_language);
    end if;
    return v_run;
end;
$$;

create or replace function runmoat_private.policy_of(p_principal_id uuid)
returns runmoat_private.policy_versions language plpgsql stable as $$
begin
    return (select v from runmoat_private.principals as p
              join runmoat_private.policies as c on c.name = p.policy
              join runmoat_private.policy_versions as v on v.id = c.version_id
             where p.id = p_principal_id);
end;
$$;

-- Checks a request, and stores either its run or its refusal. p_limits, for a replay or an adapter, takes the place of
-- the policy's limits, none of which it may exceed.
create or replace function runmoat_private.admit(
    p_principal_id uuid, p_request runmoat_private.request, p_record_refusal boolean, p_limits jsonb default '{}')
returns uuid language plpgsql as $$
declare
    v_language runmoat_private.languages := runmoat_private.find_language(p_request.language);
    v_policy runmoat_private.policy_versions := runmoat_private.policy_of(p_principal_id);
    v_run runmoat_private.runs;
    v_earlier runmoat_private.runs;
    v_checked record;
    v_refusal runmoat_private.refusal;
begin
    v_run := runmoat_private.new_run(p_principal_id, v_policy.id, v_language.name, p_request);
    v_checked := runmoat_private.check_request(p_principal_id, v_language, v_policy.rules, p_request);
    v_refusal := coalesce(v_checked.refusal,
                          runmoat_private.check_queue(p_principal_id, v_run.ordinal, v_policy.rules),
                          case when p_limits <> '{}'
                              then runmoat_private.check_own_limits(p_limits, v_policy.rules) end);

    if v_refusal.code is null then
        insert into runmoat_private.runs values (v_run.*)
        on conflict (principal_id, idempotency_key) where admitted and idempotency_key is not null do nothing;
        if found then
            perform runmoat_private.begin_chain(
                v_run.id, p_principal_id, 'run.submitted',
                runmoat_private.describe_run(v_run, v_policy)
                || runmoat_private.add_execution(v_run, v_checked.request, v_checked.files,
                                                 v_policy.rules || p_limits));
            return v_run.id;
        end if;
    end if;

    -- A repeated request gets its first answer, even if the policy or the queue would refuse it now.
    select r.* into v_earlier from runmoat_private.runs as r
     where r.principal_id = p_principal_id and r.idempotency_key = v_run.idempotency_key and r.admitted;
    if v_earlier.request_digest = v_run.request_digest then
        return v_earlier.id;
    end if;
    v_refusal := coalesce(v_refusal, runmoat_private.refusal(
        'unique_violation', 'idempotency_key_reused',
        format('idempotency_key %s was already used for a different request, by run %s',
               runmoat_private.quoted(v_run.idempotency_key), v_earlier.id),
        'Use a new key, or repeat the first request exactly.'));
    if not p_record_refusal then
        perform runmoat_private.raise_refusal(v_refusal);
    end if;
    return runmoat_private.record_refusal(v_run, v_policy, v_refusal);
end;
$$;
