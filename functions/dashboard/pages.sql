-- What the dashboard's pages read, beyond the HTTP API.

-- The run that the query names, if the caller may read it.
create or replace function runmoat_api.asked_run(p_query jsonb)
returns runmoat_private.runs language sql stable
return runmoat_private.find_run(runmoat_api.id(p_query ->> 'run'));

-- What the pages need to know of each language that GET /v1/languages does not tell.
create or replace function runmoat_api.describe_languages()
returns runmoat_api.response language sql stable
return runmoat_api.ok(array(
    select json_build_object('name', l.name, 'title', l.definition -> 'title',
                             'compiles', l.definition #> '{modes,run,compile}' is not null,
                             'is_default', l.definition @> '{"default_for_tasks": true}')
      from runmoat_private.languages as l order by l.name));

-- The secret with which a page follows a run through the bridge.
create or replace function runmoat_api.socket_for(p_run runmoat_private.runs)
returns runmoat_api.response language sql stable
return runmoat_api.ok(json_build_object('secret', case when p_run.id is not null then
    runmoat_private.socket_secret(runmoat_private.presented_secret()) end));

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
               'output_bytes', (select coalesce(sum(length(o.data)), 0) from runmoat_private.latest_output as o
                                 where o.execution_id = e.id),
               'changed_bytes', c.bytes, 'changed_files', c.files,
               'inputs', array(select json_build_object('path', i.path, 'size', i.size)
                                 from runmoat_private.files as i
                                where i.execution_id = e.id and runmoat_private.file_type(i.attributes) = 'file'
                                  and i.attributes -> 'left_out' is null order by i.path))
      from runmoat_private.executions as e
      left join runmoat_private.jobs as j on j.execution_id = e.id,
           lateral (select coalesce(sum(x.size), 0) as bytes, count(x.size) as files
                      from runmoat_private.changes as x
                     where x.execution_id = e.id and runmoat_private.file_type(x.attributes) <> 'folder') as c
     where e.id = p_run.execution_id);

-- One file, as it went into the present execution ("input"), or on either side of one of the run's changes.
-- A file above p_max_bytes is refused.
create or replace function runmoat_api.file_side(p_run runmoat_private.runs, p_path text, p_side text, p_max_bytes int)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_content constant bytea := case
        when p_side = 'input'
            then (select i.content from runmoat_private.files as i
                   where i.execution_id = p_run.execution_id and i.path = p_path)
        else (select case p_side when 'before' then c.before when 'after' then c.after end
                from runmoat_private.differences(p_run) as c where c.path = p_path) end;
begin
    if v_content is null then
        return runmoat_api.failure(
            404, 'no_file', format('the run has no such file %s', runmoat_private.quoted(p_path)),
            'side is "input", "before" or "after".');
    elsif length(v_content) > p_max_bytes then
        return runmoat_api.failure(413, 'file_too_large', 'the file is too large to show', 'Download it.');
    end if;
    return runmoat_api.content('application/octet-stream', v_content);
end;
$$;

-- The exact bytes of one stream, or with null, of both as they were printed.
create or replace function runmoat_api.whole_output(p_run runmoat_private.runs, p_stream text)
returns bytea language sql stable
return (select coalesce(string_agg(o.data, '' order by o.number), '')
          from runmoat_private.latest_output as o
         where o.execution_id = p_run.execution_id and coalesce(o.stream = p_stream, true));

-- Counts the executions that ended in each of the last p_count periods, from the totals kept for each minute. The 95th
-- percentile is the upper bound of its bucket, or for the last bucket, which has none, the lower.
create or replace function runmoat_api.activity_points(p_period interval, p_count int)
returns json language plpgsql stable as $$
declare
    v_first constant timestamptz := date_bin(p_period, now(), 'epoch') - (p_count - 1) * p_period;
    v_bounds constant bigint[] := runmoat_private.buckets_ms();
begin
    return (
        with counts as (
            select date_bin(p_period, s.at, v_first) as at, s.name, s.label, sum(s.value) as value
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
          from generate_series(v_first, now(), p_period) as p (at) left join waits as w on w.at = p.at);
end;
$$;

create or replace function runmoat_api.activity(p_range text)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_period interval;
    v_count int;
begin
    select r.period, r.count into v_period, v_count
      from (values ('hour', interval '1 minute', 60), ('day', '30 minutes', 48), ('week', '3 hours', 56),
                   ('month', '12 hours', 60)) as r (name, period, count)
     where r.name = coalesce(p_range, 'hour');
    if not found then
        perform runmoat_private.reject('bad_range', 'unknown range', 'Use hour, day, week or month.');
    end if;
    return runmoat_api.ok(json_build_object(
        'points', runmoat_api.activity_points(v_period, v_count),
        'queued', (select count(*) from (select from runmoat_private.queue limit 10000) as q),
        'running', (select count(*) from runmoat_private.attempts)));
end;
$$;

create or replace function runmoat_api.list_identities()
returns runmoat_api.response language sql stable
return runmoat_api.ok(array(
    select json_build_object('issuer', i.issuer, 'subject', i.subject, 'linked', i.linked, 'principal', p.name)
      from runmoat_private.identities as i join runmoat_private.principals as p on p.id = i.principal_id
     order by i.linked desc, p.name limit 5000));
