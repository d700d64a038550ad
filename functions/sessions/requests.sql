-- What admission asks about a session, a cell or an interactive run.

-- The session that a request names. It has no id unless it is the principal's own.
create or replace function runmoat_private.own_session(p_principal_id uuid, p_session_id uuid)
returns runmoat_private.runs language plpgsql stable as $$
begin
    return (select r from runmoat_private.own_run(p_principal_id, p_session_id) as r where r.kind = 'session');
end;
$$;

-- A cell keeps the limits that its session asked for, since they are those of one sandbox.
create or replace function runmoat_private.cell_limits(p_session runmoat_private.runs)
returns jsonb language plpgsql stable as $$
begin
    return (select jsonb_strip_nulls(jsonb_build_object('memory_mb', e.own_limits -> 'memory_mb',
                                                        'stack_mb', e.own_limits -> 'stack_mb'))
              from runmoat_private.executions as e where e.id = p_session.execution_id);
end;
$$;

create or replace function runmoat_private.check_session_open(p_session runmoat_private.runs, p_asked_id uuid)
returns runmoat_private.refusal language plpgsql stable as $$
begin
    if p_session.id is null then
        return runmoat_private.refusal('P0002', 'no_session', format('you have no session with id %s', p_asked_id),
                                       'runmoat.open_session opens one, and returns its id.');
    elsif p_session.finished_at is not null
          or exists (select from runmoat_private.cancel_requests as c where c.run_id = p_session.id) then
        return runmoat_private.refusal(
            '55000', 'session_ended', format('session %s has ended', p_session.id),
            concat_ws(' ', p_session.reason, 'To go on from its files, open another with files_from.'));
    end if;
    return null;
end;
$$;

-- p_ordinal is the cell's. As in check_queue, rows are counted only if two ordinals say that there could be too many.
create or replace function runmoat_private.check_cell_count(p_session runmoat_private.runs, p_ordinal bigint, p_rules jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_most constant int := (p_rules -> 'session_cells')::int;
begin
    if p_ordinal - p_session.ordinal > v_most then
        if (select count(*) from runmoat_private.runs as r where r.session_id = p_session.id) >= v_most then
            return runmoat_private.used_up(
                'session_cells', format('this session has had the policy''s limit of %s cells (session_cells)', v_most),
                'To go on from its files, open another with files_from.');
        end if;
    end if;
    return null;
end;
$$;

-- p_given is the request's argument "files".
create or replace function runmoat_private.check_cell(
    p_request runmoat_private.request, p_language runmoat_private.languages, p_given jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_shares_variables constant boolean := p_language.definition ? 'cells';
    v_fault constant text[] := case
        when p_request.memory_mb is not null then array['memory_mb', 'Give it to open_session.']
        when p_request.files_from is not null then array['files_from', 'Give it to open_session.']
        when p_request.priority <> 0 then array['a priority', 'Cells run in the order in which they are submitted.']
        when num_nonnulls(p_request.after, p_request.start_at) > 0
            then array['after or start_at', 'Cells run in the order in which they are submitted.']
        when p_request.entry is not null then array['an entry', 'Pass its text as the source, or run the file from a shell.']
        when p_request.mode <> 'run' or num_nonnulls(p_request.grade, p_request.problem, p_request.dry_run) > 0 then array[
            'a mode, a grade, a problem or a dry run',
            'Submit a run of its own, with files_from naming the session; or run the tests from a shell.']
        when v_shares_variables and (p_request.env is not null or cardinality(p_request.args) > 0
                                     or p_request.profile <> 'default') then array[
            'env, args or a profile, since its interpreter is already running',
            'Give env to open_session, or set them in the cell.']
        when jsonb_path_exists(p_given, 'strict $.* ? (@ == null || exists (@.hard_link) || exists (@.left_out))',
                               silent => true) then array[
            'a file that is null, a hard link or a stand-in', 'Remove or link files from a cell.'] end;
begin
    if p_request.source is null and p_given is null and coalesce(cardinality(p_request.packages), 0) = 0 then
        return runmoat_private.invalid('empty_source', 'source is empty', 'A cell needs a source, files or packages.');
    end if;
    return case when v_fault is not null then
        runmoat_private.invalid('bad_cell', 'this cell cannot have ' || v_fault[1], v_fault[2]) end;
end;
$$;

-- A cell that names packages holds all that its session is to have from then on. A list that it names may be among the
-- session's files. p_execution_id is the session's.
create or replace function runmoat_private.gather_cell_packages(
    p_execution_id uuid, p_language runmoat_private.languages, p_items text[], p_files runmoat_private.file[],
    p_given jsonb, p_rules jsonb, out packages text[], out refusal runmoat_private.refusal)
language sql stable as $$
    select * from runmoat_private.gather_packages(
        p_language, p_items, p_execution_id,
        p_files || array(select f.file from runmoat_private.final_files(p_execution_id) as f
                          where f.path not in (select g.path from unnest(p_files) as g)), p_given, p_rules)
$$;

create or replace function runmoat_private.check_interactive(p_request runmoat_private.request)
returns runmoat_private.refusal language sql immutable
return case when num_nonnulls(p_request.grade, p_request.problem) > 0 then runmoat_private.invalid(
    'bad_interactive', 'a graded run cannot be interactive', 'Its cases give its input. See "interactor" in a problem.') end;

-- Unless it sets a timeout, an interactive run may wait for its input as long as the policy lets any run last, and the
-- usual timeout limits its CPU time.
create or replace function runmoat_private.interactive_limits(p_request runmoat_private.request, p_rules jsonb)
returns jsonb language sql immutable
return case when p_request.timeout is null then jsonb_build_object('timeout_ms', p_rules -> 'max_timeout_ms',
                                                                   'cpu_timeout_ms', p_rules -> 'timeout_ms')
            else '{}' end;
