-- Judge0's API: its routes, and a run as one of its submissions.

create or replace function runmoat_api.without_trailing_space(p_text text)
returns text language sql immutable
return rtrim(regexp_replace(p_text, '[ \t\r\f\v]+\n', e'\n', 'g'), e' \t\r\f\v\n');

create or replace function runmoat_api.judge0_status_id(
    p_run runmoat_private.runs, p_execution runmoat_private.executions, p_compiling boolean, p_passed boolean)
returns int language sql stable
return case when p_run.status = 'queued' then 1
            when p_run.finished_at is null then 2
            when p_run.status in ('cancelled', 'refused', 'sandbox_error') or p_run.reason_code = 'host_busy' then 13
            when p_compiling then 6
            when p_run.status = 'timed_out' then 5
            -- Release 0.1.0 kept the CPU limit only as a label, and let the program finish.
            when jsonb_typeof(p_run.labels -> 'cpu_time_limit') = 'number'
                 and p_execution.own_limits -> 'cpu_timeout_ms' is null
                 and p_run.labels -> 'cpu_time_limit' < to_jsonb(p_execution.cpu_ms / 1000.0) then 5
            when p_run.status = 'succeeded' then case when p_passed is false then 4 else 3 end
            when p_run.status = 'output_limit' then 8
            when p_execution.exit_code is not null then 11
            else coalesce(array_position('{11, 25, 8, 6}'::int[], p_execution.signal) + 6, 12) end;

create or replace function runmoat_api.judge0_text(p_bytes bytea, p_base64 boolean)
returns text language sql stable
return case when p_bytes = '' then null when p_base64 then runmoat_api.base64(p_bytes)
            else runmoat_api.as_text(p_bytes) end;

create or replace function runmoat_api.judge0_time(p_time timestamptz)
returns text language sql stable
return to_char(p_time at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');

-- A run as a Judge0 submission, with every field.
create or replace function runmoat_api.judge0_submission(p_run runmoat_private.runs, p_base64 boolean)
returns jsonb language plpgsql stable as $$
declare
    v_execution constant runmoat_private.executions :=
        (select e from runmoat_private.executions as e where e.id = p_run.execution_id);
    v_job constant runmoat_private.jobs
        := (select j from runmoat_private.jobs as j where j.execution_id = v_execution.id);
    v_limits constant jsonb := runmoat_private.limits_of(v_execution);
    v_stages constant record := runmoat_api.stages_of(case when p_run.finished_at is not null then v_execution end);
    v_merged constant boolean := coalesce(p_run.labels -> 'redirect_stderr_to_stdout' = 'true', false);
    v_language constant jsonb := (
        select jsonb_build_object('id', l.id, 'name', l.name)
          from runmoat_api.judge0_languages() as l join runmoat_api.judge0_ids() as i using (id)
         where i.language = p_run.language order by to_jsonb(l.id) = p_run.labels -> 'language_id' desc limit 1);
    v_status constant int := runmoat_api.judge0_status_id(p_run, v_execution, v_stages.compiling, case
        when v_merged then runmoat_api.without_trailing_space(runmoat_api.as_text(v_stages.merged))
                           = runmoat_api.without_trailing_space(v_job.expected_stdout)
        else v_execution.passed end);
begin
    return jsonb_build_object(
        'token', p_run.id, 'status', runmoat_api.judge0_status(v_status), 'status_id', v_status,
        'language_id', v_language -> 'id', 'language', v_language,
        'source_code', runmoat_api.judge0_text((select f.content from runmoat_private.files as f
                                                 where f.execution_id = v_execution.id
                                                   and f.path = v_job.entry), p_base64),
        'stdin', runmoat_api.judge0_text(v_job.stdin, p_base64),
        'expected_output', runmoat_api.judge0_text(runmoat_private.utf8(v_job.expected_stdout), p_base64),
        'stdout', runmoat_api.judge0_text(case when v_merged then v_stages.merged else v_stages.stdout end, p_base64),
        'stderr', runmoat_api.judge0_text(case when not v_merged then v_stages.stderr end, p_base64),
        'compile_output', runmoat_api.judge0_text(v_stages.compiler, p_base64),
        'message', runmoat_api.judge0_text(runmoat_private.utf8(case
            when v_status = 5 then 'Time limit exceeded' when v_status > 5 then p_run.reason end), p_base64),
        'exit_code', v_execution.exit_code, 'exit_signal', v_execution.signal,
        'time', round(v_execution.cpu_ms / 1000.0, 3)::text, 'wall_time', round(v_execution.wall_ms / 1000.0, 3)::text,
        'memory', v_execution.peak_memory_bytes / 1024, 'created_at', runmoat_api.judge0_time(p_run.queued_at),
        'finished_at', runmoat_api.judge0_time(p_run.finished_at), 'redirect_stderr_to_stdout', v_merged,
        'command_line_arguments', p_run.labels -> 'command_line_arguments',
        'compiler_options', p_run.labels -> 'compiler_options',
        'cpu_time_limit', coalesce(p_run.labels ->> 'cpu_time_limit',
                                   runmoat_private.thousandths(v_limits -> 'timeout_ms')::text),
        'wall_time_limit', runmoat_private.thousandths(v_limits -> 'timeout_ms')::text,
        'memory_limit', (v_limits -> 'memory_mb')::int * 1024,
        'stack_limit', coalesce((v_limits -> 'stack_mb')::int, 8) * 1024,
        'max_file_size', (v_limits -> 'file_mb')::int * 1024,
        'max_processes_and_or_threads', v_limits -> 'processes')
        || '{"cpu_extra_time": "0.0", "number_of_runs": 1, "enable_network": false,
             "enable_per_process_and_thread_time_limit": false, "enable_per_process_and_thread_memory_limit": false,
             "callback_url": null, "additional_files": null}';
end;
$$;

-- The fields that the query asks for, or null for all of them.
create or replace function runmoat_api.judge0_fields(p_query jsonb)
returns text[] language plpgsql stable as $$
declare
    v_fields constant text[] := string_to_array(
        coalesce(nullif(p_query ->> 'fields', ''), 'stdout,time,memory,stderr,token,compile_output,message,status'),
            ',');
    v_unknown constant text := (select string_agg(f, ', ') from unnest(v_fields) as f
                                 where f <> '*' and not runmoat_api.judge0_submission(null, false) ? f);
begin
    if v_unknown is not null then
        perform runmoat_private.reject('bad_fields', format('invalid fields: [%s]', left(v_unknown, 200)), '');
    end if;
    return case when '*' <> all (v_fields) then v_fields end;
end;
$$;

-- The submission that a token names, with the fields asked for. JSON's null if there is no such run, or it is
-- another's.
create or replace function runmoat_api.judge0_read(p_token text, p_query jsonb)
returns jsonb language plpgsql stable as $$
declare
    v_fields constant text[] := runmoat_api.judge0_fields(p_query);
begin
    return (select jsonb_object_agg(m.key, m.value)
              from jsonb_each(runmoat_api.judge0_submission(runmoat_private.find_run(runmoat_api.id(p_token)),
                                                            p_query @> '{"base64_encoded": "true"}')) as m
             where v_fields is null or m.key = any (v_fields));
exception when no_data_found then
    return 'null'::jsonb;
end;
$$;

create or replace function runmoat_api.judge0_await(p_wait jsonb, p_query jsonb)
returns runmoat_api.response language sql
return (select case when r.finished_at is null and left_ms > 0 then runmoat_api.later(r.id, left_ms, p_wait)
                    else runmoat_api.reply(201, runmoat_api.judge0_read(r.id::text, p_query)::json) end
          from runmoat_private.find_run((p_wait ->> 'run')::uuid) as r,
               runmoat_api.ms_until((p_wait ->> 'until')::timestamptz) as left_ms);

-- SQL cannot unzip. A response with status 100 tells the bridge to open the archives in its body, within the limits in its
-- headers, and to send the request again with their files. The body has each one's key and bytes, each after its length.
create or replace function runmoat_api.ask_to_unpack(p_submissions jsonb)
returns runmoat_api.response language sql stable
return (select (100, jsonb_build_object('most_bytes', min((p.rules -> 'files_bytes')::int),
                                        'most_files', min((p.rules -> 'files_count')::int)),
                coalesce(string_agg(runmoat_private.sized_text(runmoat_api.archive_key(a.text))
                                    || runmoat_private.sized(runmoat_api.judge0_bytes(a.text, true)), ''), ''),
                null::uuid, null::int, null::jsonb)::runmoat_api.response
          from (select distinct s ->> 'additional_files' from jsonb_array_elements(p_submissions) as s) as a (text),
               runmoat_private.policy_of(runmoat_private.caller()) as p
         where a.text <> '' having count(*) > 0);

create or replace function runmoat_api.judge0_create(p_batch boolean, p_body jsonb, p_query jsonb, p_unpacked jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_submissions constant jsonb := case when p_batch then p_body -> 'submissions' else jsonb_build_array(p_body) end;
    v_response runmoat_api.response;
    v_answers jsonb;
begin
    perform runmoat_api.judge0_fields(p_query);
    if jsonb_typeof(v_submissions) is distinct from 'array' or v_submissions = '[]'
       or v_submissions -> 100 is not null then
        perform runmoat_private.reject('bad_batch', 'there should be from 1 to 100 submissions in a batch', '');
    end if;
    v_response := case when p_unpacked is null then runmoat_api.ask_to_unpack(v_submissions) end;
    if v_response.status is not null then
        return v_response;
    end if;
    v_answers := runmoat_api.judge0_submit_all(v_submissions, p_query @> '{"base64_encoded": "true"}', p_unpacked);
    if p_batch then
        return runmoat_api.reply(case when v_answers @? '$[*].token' then 201 else 422 end, v_answers::json);
    elsif v_answers -> 0 ? 'token' and p_query ->> 'wait' = 'true' then
        return runmoat_api.judge0_await(
            jsonb_build_object('run', v_answers -> 0 -> 'token', 'until', runmoat_api.wait_until('true')), p_query);
    end if;
    return runmoat_api.reply(case when v_answers -> 0 ? 'token' then 201
                                  when v_answers -> 0 = runmoat_api.judge0_queue_is_full() then 503
                                  when v_answers -> 0 ? 'error' then 429 else 422 end, (v_answers -> 0)::json);
end;
$$;

create or replace function runmoat_api.judge0_read_batch(p_query jsonb)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_tokens constant text[] := string_to_array(p_query ->> 'tokens', ',');
begin
    if coalesce(cardinality(v_tokens), 0) not between 1 and 100 then
        perform runmoat_private.reject('bad_batch', 'there should be from 1 to 100 tokens in a batch', '');
    end if;
    return runmoat_api.ok(jsonb_build_object(
        'submissions', array(select runmoat_api.judge0_read(t, p_query) from unnest(v_tokens) as t)));
end;
$$;

create or replace function runmoat_api.judge0_if_found(p_found jsonb)
returns runmoat_api.response language sql stable
return case when p_found <> 'null' then runmoat_api.ok(p_found)
            else runmoat_api.failure(404, 'not_found', 'Not Found', null) end;
