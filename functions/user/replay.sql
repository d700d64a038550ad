create or replace function runmoat.replay(run_id uuid)
returns uuid language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run runmoat_private.runs := runmoat_private.find_run(run_id);
    v_execution runmoat_private.executions;
    v_job runmoat_private.jobs;
    v_request runmoat_private.request;
begin
    if v_run.kind = 'session' or v_run.session_id is not null then
        raise exception 'run % is a session or a cell, which cannot be replayed by itself', run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'part_of_session',
                  hint = 'Open a session, and submit the cells again.';
    end if;
    select j.* into v_job from runmoat_private.jobs as j where j.execution_id = v_run.execution_id;
    if not found or v_job.pending is not null then
        raise exception 'run % has nothing to replay: it was refused, has been erased, or never got its files', run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'nothing_to_replay',
                  hint = 'Submit the program again.';
    end if;
    select e.* into v_execution from runmoat_private.executions as e where e.id = v_run.execution_id;
    v_request := jsonb_populate_record(v_request, to_jsonb(v_job) - 'stdin');
    v_request.stdin_raw := v_job.stdin || coalesce((select string_agg(i.bytes, '' order by i.number)
                                                       from runmoat_private.inputs as i where i.run_id = v_run.id), '');
    v_request.tenant := case when v_run.principal_id = runmoat_private.caller() then v_run.tenant end;
    v_request.labels := jsonb_build_object('replay_of', run_id);
    select jsonb_object_agg(f.path, runmoat_private.file_value(f.content, f.executable, f.attributes))
      into v_request.files from runmoat_private.files as f
       where f.execution_id = v_run.execution_id and not f.is_source;
    if v_request.files ? v_job.entry then
        v_request.source := null;  -- the file has the entry point's exact bytes
    end if;
    v_request.packages := runmoat_private.pinned_packages(v_run.execution_id);

    return runmoat_private.admit(runmoat_private.acting_principal(), runmoat_private.with_defaults(v_request), false,
                                 runmoat_private.applied_limits(v_execution),
                                 runmoat_private.member('files_from', run_id::text), p_is_replay => true,
                                 p_problem => runmoat_private.problem_in(
                                     v_execution.problem_id, runmoat_private.pieces_of_job(run_id, v_execution.number)));
end;
$$;
comment on function runmoat.replay
    is 'Submits a stored execution again, with the same job and limits, as a run of yours.';
