-- What a dashboard can ask: the HTTP API's routes, and under /dashboard those that only its pages need.

create or replace function runmoat_api.dashboard_routes()
returns table (route text, roles text[]) language sql immutable as $$
    select unnest(r.routes), r.roles from (values
        (array['GET /dashboard/socket', 'GET /dashboard/execution', 'GET /dashboard/file', 'GET /dashboard/output'],
         '{runmoat_user, runmoat_auditor}'::text[]),
        (array['GET /dashboard/unfinished', 'POST /dashboard/cancel', 'GET /dashboard/copy',
               'POST /dashboard/copy'], '{runmoat_user}'),
        (array['GET /dashboard/activity', 'GET /dashboard/identities'], '{runmoat_auditor, runmoat_admin}'),
        (array['POST /dashboard/identities/link', 'POST /dashboard/identities/unlink'], '{runmoat_admin}')
    ) as r (routes, roles)
$$;

-- The run's present execution, without its content: what it was given, what it may use and what it has used.
create or replace function runmoat_api.describe_execution(p_run runmoat_private.runs)
returns json language sql stable
return (
    select json_build_object(
               'number', e.number, 'entry', j.entry, 'mode', j.mode, 'profile', j.profile, 'args', j.args,
               'packages', j.packages, 'stdin_bytes', length(j.stdin), 'compile_ms', e.compile_ms,
               'limits', runmoat_private.applied_limits(e),
               'max_executions', (select v.body::jsonb -> 'max_executions' from runmoat_private.events as v
                                   where (v.chain_id, v.number) = (e.run_id, 1)),
               'output_bytes', (select coalesce(sum(length(o.data)), 0) from runmoat_private.output as o
                                 where (o.execution_id, o.attempt) = (e.id, e.attempt)),
               'changed_bytes', c.bytes, 'changed_files', c.files,
               'inputs', array(select json_build_object('path', i.path, 'size', length(i.content))
                                 from runmoat_private.input_files(e.id) as i order by i.path))
      from runmoat_private.executions as e
      left join runmoat_private.jobs as j on j.execution_id = e.id,
           lateral (select coalesce(sum(length(x.content)), 0) as bytes, count(x.content) as files
                      from runmoat_private.changes as x where x.execution_id = e.id) as c
     where e.id = p_run.execution_id);

-- One file, as it went into the present execution ("input"), or on either side of one of the run's changes.
-- p_max_bytes spares reading a large one.
create or replace function runmoat_api.file_side(p_run runmoat_private.runs, p_path text, p_side text, p_max_bytes int)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_content constant bytea := case
        when p_run.kind = 'task' and p_side <> 'input'
            then (select case p_side when 'before' then c.before when 'after' then c.after end
                    from runmoat_private.task_changes(p_run) as c where c.path = p_path)
        when p_side in ('input', 'before')
            then (select i.content from runmoat_private.input_files(p_run.execution_id) as i where i.path = p_path)
        when p_side = 'after' then (select c.content from runmoat_private.changes as c
                                     where c.execution_id = p_run.execution_id and c.path = p_path) end;
begin
    if v_content is null then
        return runmoat_api.failure(404, format('the run has no such file %s', runmoat_private.quoted(p_path)),
                                   'side is "input", "before" or "after".');
    elsif length(v_content) > p_max_bytes then
        return runmoat_api.failure(413, 'the file is too large to show', 'Download it.');
    end if;
    return runmoat_api.content('application/octet-stream', v_content);
end;
$$;

-- The exact bytes of one stream, or with null, of both as they were printed.
create or replace function runmoat_api.whole_output(p_run runmoat_private.runs, p_stream text)
returns bytea language sql stable
return (select coalesce(string_agg(o.data, '' order by o.number), '')
          from runmoat_private.executions as e
          join runmoat_private.output as o on (o.execution_id, o.attempt) = (e.id, e.attempt)
         where e.id = p_run.execution_id and coalesce(o.stream = p_stream, true));

-- What has ended, in the last p_count periods of p_step. It reads the counts by the minute, never history. The 95th
-- percentile is the upper bound of its bucket, or for the last bucket, which has none, the lower.
create or replace function runmoat_api.activity_points(p_step interval, p_count int)
returns json language plpgsql stable set enable_seqscan = on as $$
declare
    v_first constant timestamptz := date_bin(p_step, now(), 'epoch') - (p_count - 1) * p_step;
    v_bounds constant bigint[] := runmoat_private.buckets_ms();
begin
    return (
        with counts as (
            select date_bin(p_step, s.at, v_first) as at, s.name, s.label, sum(s.value) as value
              from (select a.minute, a.name, a.label, a.value from runmoat_private.activity as a
                     where a.minute >= v_first and a.name in ('status', 'wait', 'wait_ms')
                    union all
                    select e.at, c.* from runmoat_private.endings as e, runmoat_private.ending_counts(e) as c
                     where e.at >= v_first) as s (at, name, label, value)
             group by 1, 2, 3),
        waits as (
            select w.at, min(w.bucket) filter (where w.so_far >= 0.95 * w.total) as bucket, max(w.total) as total
              from (select c.at, c.label::int as bucket, sum(c.value) over (partition by c.at) as total,
                           sum(c.value) over (partition by c.at order by c.label::int) as so_far
                      from counts as c where c.name = 'wait') as w
             group by w.at)
        select json_agg(json_build_object(
                   'at', p.at,
                   'statuses', (select coalesce(json_object_agg(c.label, c.value), '{}') from counts as c
                                 where c.at = p.at and c.name = 'status'),
                   'wait_mean_ms', (select round(c.value / w.total, 1) from counts as c
                                     where c.at = p.at and c.name = 'wait_ms'),
                   'wait_p95_ms', case when w.bucket is not null
                                       then v_bounds[least(w.bucket + 1, cardinality(v_bounds))] end) order by p.at)
          from generate_series(v_first, now(), p_step) as p (at) left join waits as w on w.at = p.at);
end;
$$;

create or replace function runmoat_api.activity(p_range text)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_step interval;
    v_count int;
begin
    select r.step, r.count into v_step, v_count
      from (values ('hour', interval '1 minute', 60), ('day', '30 minutes', 48), ('week', '3 hours', 56),
                   ('month', '12 hours', 60)) as r (name, step, count)
     where r.name = coalesce(p_range, 'hour');
    if not found then
        perform runmoat_private.reject('unknown range', 'Use hour, day, week or month.');
    end if;
    return runmoat_api.ok(json_build_object(
        'points', runmoat_api.activity_points(v_step, v_count),
        'queued', (select count(*) from (select from runmoat_private.queue limit 10000) as q),
        'running', (select count(*) from runmoat_private.attempts as a where a.finished_at is null)));
end;
$$;

create or replace function runmoat_api.route_identities(p_route text, p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_members constant jsonb := runmoat_api.members(
        p_body, '{"issuer": "string", "subject": "string", "principal": "string"}');
begin
    case p_route
    when 'POST /dashboard/identities/link' then
        perform runmoat.link_identity(v_members ->> 'issuer', v_members ->> 'subject', v_members ->> 'principal');
        return runmoat_api.changed(true);
    when 'POST /dashboard/identities/unlink' then
        return runmoat_api.changed(runmoat.unlink_identity(v_members ->> 'issuer', v_members ->> 'subject'));
    else
        return runmoat_api.ok((select json_agg(s) from (
            select i.issuer, i.subject, i.linked, p.name as principal
              from runmoat_private.identities as i join runmoat_private.principals as p on p.id = i.principal_id
             order by i.linked desc, p.name limit 5000) as s));
    end case;
end;
$$;

-- The caller's own unfinished runs that match the filters of GET /v1/runs: how many, and the ids of the oldest. A page
-- shows the count, and then cancels by id, so a run that comes to match in between is spared. The ids of 100000 runs
-- fit in a request.
create or replace function runmoat_api.list_unfinished(p_query jsonb)
returns runmoat_api.response language plpgsql stable set plan_cache_mode = force_custom_plan as $$
declare
    v_caller constant uuid := runmoat_private.caller();
    v_labels constant jsonb := coalesce((p_query ->> 'labels')::jsonb, '{}');
    v_statuses constant text[] := string_to_array(p_query ->> 'status', ',');
    v_prefix constant text := lower(replace(coalesce(p_query ->> 'id_prefix', ''), '-', ''));
    v_ids uuid[];
begin
    v_ids := array(
        select r.id from runmoat_private.runs as r join runmoat_private.principals as p on p.id = r.principal_id
         where r.principal_id = v_caller and r.finished_at is null and r.labels @> v_labels
           and starts_with(replace(r.id::text, '-', ''), v_prefix)
           and (v_statuses is null or r.status = any (v_statuses))
           and (not p_query ? 'language' or r.language = p_query ->> 'language')
           and (not p_query ? 'kind' or r.kind = p_query ->> 'kind')
           and (not p_query ? 'principal' or p_query ->> 'principal' in (p.name, p.id::text))
           and not exists (select from runmoat_private.cancel_requests as c where c.run_id = r.id)
         order by r.queued_at);
    return runmoat_api.ok(json_build_object('total', cardinality(v_ids), 'ids', v_ids[:100000]));
end;
$$;

-- Cancels those of the listed runs that are the caller's own and have not finished.
create or replace function runmoat_api.cancel_listed(p_body jsonb)
returns runmoat_api.response language plpgsql set plan_cache_mode = force_custom_plan as $$
declare
    v_caller constant uuid := runmoat_private.acting_principal();
    v_ids constant uuid[] := runmoat_api.texts(runmoat_api.members(p_body, '{"ids": "array"}') -> 'ids')::uuid[];
    v_count bigint;
begin
    insert into runmoat_private.cancel_requests (run_id, principal_id)
    select r.id, v_caller from runmoat_private.runs as r
     where r.id = any (v_ids) and r.principal_id = v_caller and r.finished_at is null
       and not exists (select from runmoat_private.cancel_requests as c where c.run_id = r.id);
    get diagnostics v_count = row_count;
    perform pg_notify('runmoat_cancel', '');
    return runmoat_api.ok(json_build_object('cancelled', v_count));
end;
$$;

-- "Edit a copy" fills a form from a run. What the form cannot hold exactly, such as other files or binary input, never
-- goes through the browser: the form names these parts, and they are put into the new request here.
-- Returns each such part of a program's job, by name, as members of POST /v1/runs.
create or replace function runmoat_api.parts_of_job(p_job runmoat_private.jobs)
returns jsonb language sql stable
return jsonb_strip_nulls(jsonb_build_object(
    -- A text field turns carriage returns into line feeds, and one with megabytes in it is slow.
    'stdin', case when length(p_job.stdin) > 1 << 20 or position(decode('0d', 'hex') in p_job.stdin) > 0
                       or runmoat_private.utf8(runmoat_private.readable(p_job.stdin)) <> p_job.stdin
                  then jsonb_build_object('stdin_raw', runmoat_api.base64(p_job.stdin)) end,
    'args', case when array_to_string(p_job.args, '') ~ e'[\r\n]' then jsonb_build_object('args', p_job.args) end,
    'expected_stdout', case when p_job.expected_stdout is not null
                            then jsonb_build_object('expected_stdout', p_job.expected_stdout) end,
    'files', (select jsonb_build_object('entry', p_job.entry, 'files', jsonb_object_agg(
                         f.path, jsonb_build_object('base64', runmoat_api.base64(f.content),
                                                    'executable', f.executable)))
                from runmoat_private.input_files(p_job.execution_id) as f
              having bool_or(f.path is distinct from p_job.entry or f.executable
                             or f.content <> runmoat_private.utf8(p_job.source)
                             or f.path <> (runmoat_private.find_language(p_job.language)).definition ->> 'entry'))));

-- What a run was given. fields are for the form, beyond those that other routes tell; parts are as in parts_of_job.
-- p_execution is the number of the execution to copy, since a delegated run may start another while the form is open.
create or replace function runmoat_api.read_original(
    p_run runmoat_private.runs, p_execution int, out fields jsonb, out parts jsonb, out source text)
language plpgsql stable as $$
declare
    v_options constant jsonb := (select t.options from runmoat_private.tasks as t where t.run_id = p_run.id);
    v_usual_entry constant jsonb := (runmoat_private.find_language(p_run.language)).definition -> 'entry';
    v_job runmoat_private.jobs;
begin
    if p_run.salt is null then
        raise exception 'run % has been erased, so it cannot be copied', p_run.id
            using errcode = 'object_not_in_prerequisite_state', hint = 'Start a new run.';
    elsif p_run.kind = 'task' then
        fields := jsonb_build_object('tests', v_options -> 'tests', 'approve', v_options -> 'approve',
                                     'packages', v_options -> 'packages');
        parts := case when v_options -> 'files' = '{}' and v_options -> 'entry' = v_usual_entry then '{}'
                      else jsonb_build_object('files', jsonb_build_object('files', v_options -> 'files',
                                                                          'entry', v_options -> 'entry')) end;
        return;
    end if;
    select j.* into v_job from runmoat_private.jobs as j join runmoat_private.executions as e on e.id = j.execution_id
     where (e.run_id, e.number) = (p_run.id, p_execution);
    source := v_job.source;
    parts := runmoat_api.parts_of_job(v_job);
    fields := jsonb_build_object(
        'packages', v_job.packages, 'args', case when not parts ? 'args' then v_job.args end,
        'stdin', case when not parts ? 'stdin' then runmoat_private.readable(v_job.stdin) end);
end;
$$;

-- Submits the form of a copy, with the parts of the original that the query's keep names.
create or replace function runmoat_api.submit_copy(p_run runmoat_private.runs, p_query jsonb, p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_original constant record := runmoat_api.read_original(p_run, (p_query ->> 'execution')::int);
    v_body jsonb := p_body;
    v_part text;
begin
    foreach v_part in array coalesce(string_to_array(p_query ->> 'keep', ','), '{}') loop
        if not v_original.parts ? v_part then
            perform runmoat_private.reject(format('the original has no part %s', runmoat_private.quoted(v_part)),
                                           'Open the copy again.');
        end if;
        v_body := v_body || (v_original.parts -> v_part);
    end loop;
    if p_run.kind = 'task' then
        return runmoat_api.create_task(v_body, p_query);
    elsif v_body ? 'files' and v_body ->> 'source' = coalesce(v_original.source, '') then
        v_body := v_body - 'source';  -- It was not edited, so the entry point keeps its exact bytes.
    elsif v_body -> 'files' ? (v_body ->> 'entry') then
        v_body := jsonb_set(v_body - 'source', array['files', v_body ->> 'entry'], jsonb_build_object(
            'text', v_body -> 'source', 'executable', v_body #> array['files', v_body ->> 'entry', 'executable']));
    end if;
    return runmoat_api.create_run(v_body, p_query);
end;
$$;

-- What an administrator's request would replace or end, in the words that the pages are given for it: a principal's
-- policy, the time of a suspension or of the pause, or the principal that an identity is linked to. Null if there is
-- none. The row stays locked, so that it cannot change before the request has acted.
create or replace function runmoat_api.lock_present_state(p_path text, p_body jsonb)
returns text language plpgsql as $$
declare
    v_parts constant text[] := regexp_match(p_path, '^/v1/principals/([^/]+)/(policy|reinstate)$');
begin
    if v_parts is not null then
        return (select case v_parts[2] when 'policy' then p.policy else to_json(p.suspended_at) #>> '{}' end
                  from runmoat_private.principals as p where p.id = runmoat_api.id(v_parts[1]) for no key update);
    elsif p_path = '/v1/resume' then
        return (select to_json(p.paused_at) #>> '{}' from runmoat_private.pause as p for update);
    elsif p_path in ('/dashboard/identities/link', '/dashboard/identities/unlink') then
        return (select p.name
                  from runmoat_private.identities as i join runmoat_private.principals as p on p.id = i.principal_id
                 where (i.issuer, i.subject) = (p_body ->> 'issuer', p_body ->> 'subject') and i.linked
                   for update of i);
    end if;
    perform runmoat_private.reject('this route does not take if_state', 'Leave it out.');
end;
$$;

-- A dialog sends the state that it showed as if_state, so that it cannot undo what another administrator has done
-- since it was opened. The response has no status if the request may go ahead: the state is as it was shown, or there
-- is none to undo.
create or replace function runmoat_api.check_state(p_path text, p_shown text, p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_refusal constant runmoat_api.response := runmoat_api.check_roles('{runmoat_admin}');
begin
    if v_refusal.status is not null then
        return v_refusal;
    elsif coalesce(runmoat_api.lock_present_state(p_path, p_body) = p_shown, true) then
        return null;
    end if;
    return runmoat_api.failure(409, 'nothing was done: this is no longer as the page showed it',
                               'Somebody has changed it. Go back, and look at it again.');
end;
$$;

create or replace function runmoat_api.route_dashboard(p_route text, p_query jsonb, p_body bytea)
returns runmoat_api.response language plpgsql as $$
declare
    v_roles constant text[] := (select r.roles from runmoat_api.dashboard_routes() as r where r.route = p_route);
    v_refusal runmoat_api.response;
    v_run runmoat_private.runs;
begin
    v_refusal := case when v_roles is null then runmoat_api.failure(404, 'there is no such route', null)
                      else runmoat_api.check_roles(v_roles) end;
    if v_refusal.status is not null then
        return v_refusal;
    elsif p_route = 'GET /dashboard/activity' then
        return runmoat_api.activity(p_query ->> 'range');
    elsif p_route = 'GET /dashboard/unfinished' then
        return runmoat_api.list_unfinished(p_query);
    elsif p_route = 'POST /dashboard/cancel' then
        return runmoat_api.cancel_listed(runmoat_api.json_of(p_body));
    elsif p_route like '% /dashboard/identities%' then
        return runmoat_api.route_identities(p_route, runmoat_api.json_of(p_body));
    end if;
    v_run := runmoat_private.find_run(runmoat_api.id(p_query ->> 'run'));
    case p_route
    when 'GET /dashboard/socket' then
        return runmoat_api.ok(json_build_object(
            'secret', runmoat_private.socket_secret(runmoat_private.presented_secret())));
    when 'GET /dashboard/execution' then
        return runmoat_api.reply(200, coalesce(runmoat_api.describe_execution(v_run), 'null'));
    when 'GET /dashboard/copy' then
        return runmoat_api.ok((select o.fields || jsonb_build_object('parts', array(select jsonb_object_keys(o.parts)))
                                 from runmoat_api.read_original(v_run, (p_query ->> 'execution')::int) as o));
    when 'POST /dashboard/copy' then
        return runmoat_api.submit_copy(v_run, p_query, runmoat_api.json_of(p_body));
    when 'GET /dashboard/file' then
        return runmoat_api.file_side(v_run, p_query ->> 'path', p_query ->> 'side', (p_query ->> 'max_bytes')::int);
    else
        return runmoat_api.content('application/octet-stream', runmoat_api.whole_output(v_run, p_query ->> 'stream'));
    end case;
end;
$$;

-- A browser's tabs share one cookie, so a sign-in in one tab changes whose secret the others present. A page therefore
-- sends, as viewer, the id of the principal that it was drawn for, and is refused if the secret is now another's.
-- Every request but a GET needs the write secret, whatever its route would check. An error undoes all that it did.
create or replace function runmoat_api.answer_dashboard(p_request jsonb, p_body bytea)
returns runmoat_api.response language plpgsql as $$
declare
    v_response runmoat_api.response;
    v_refusal runmoat_private.refusal;
begin
    if p_request ->> 'viewer' <> runmoat_private.identity()::text then
        return runmoat_api.failure(412, 'this browser has signed in as another account since this page was opened',
                                   'Reload the page to go on as that account.', '{"code": "other_account"}');
    elsif p_request ->> 'method' is distinct from 'GET' then
        perform runmoat_private.acting_principal();
    end if;
    if p_request ->> 'method' = 'POST' and p_request -> 'query' ? 'if_state' then
        v_response := runmoat_api.check_state(p_request ->> 'path', p_request #>> '{query,if_state}',
                                              runmoat_api.json_of(p_body));
    end if;
    if v_response.status is not null then
        return v_response;
    elsif p_request ->> 'path' like '/dashboard/%' then
        return runmoat_api.route_dashboard((p_request ->> 'method') || ' ' || (p_request ->> 'path'),
                                           coalesce(p_request -> 'query', '{}'), p_body);
    end if;
    v_response := runmoat_api.dispatch(p_request - 'resume', p_body);
    if v_response.status is null then
        perform runmoat_private.reject('the dashboard cannot wait', 'Leave wait out, or ask the bridge.');
    end if;
    return v_response;
exception when others then
    get stacked diagnostics v_refusal.code = returned_sqlstate, v_refusal.message = message_text,
                            v_refusal.hint = pg_exception_hint;
    if runmoat_api.is_our_problem(v_refusal) then
        raise;
    end if;
    return runmoat_api.refuse(v_refusal);
end;
$$;

-- It never acts as its own login, and takes no secret but a session's first: with any other it is nobody.
create or replace function runmoat_dashboard.serve(p_request jsonb, p_body bytea)
returns table (status int, headers jsonb, body bytea)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set enable_seqscan = off set timezone = 'UTC'
set plan_cache_mode = force_generic_plan set lock_timeout = '5s' as $$
begin
    perform runmoat_api.present(case when starts_with(p_request ->> 'secret', 'rms_') then p_request else '{}' end);
    return query select r.status, r.headers, r.body from runmoat_api.answer_dashboard(p_request, p_body) as r;
end;
$$;
