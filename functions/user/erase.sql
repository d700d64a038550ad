create or replace function runmoat.erase(run_id uuid)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    v_caller uuid := runmoat_private.acting_principal();
    v_admin boolean := runmoat_private.caller_has('runmoat_admin');
    v_run runmoat_private.runs;
    v_obstacle text;
begin
    select r.* into v_run from runmoat_private.runs as r where r.id = erase.run_id and v_admin;
    if not found then
        v_run := runmoat_private.find_run(run_id, p_auditors_too => false);
    end if;
    if not v_admin and runmoat_private.current_rules(v_run.policy_version_id) -> 'owners_erase' <> 'true' then
        raise exception 'your policy does not let you erase runs (owners_erase)'
            using errcode = 'insufficient_privilege', constraint = 'erasure_not_allowed',
                  hint = 'Ask an administrator.';
    elsif v_run.finished_at is null then
        raise exception 'run % has not finished', run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'not_finished',
                  hint = 'Wait for it or cancel it first.';
    elsif runmoat_private.goes_with_session(v_run) then
        raise exception 'run % is a cell, and is erased only with its session', run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'part_of_session',
                  hint = format('Close and erase session %s.', v_run.session_id);
    end if;

    perform from runmoat_private.runs as r where r.id = erase.run_id and r.salt is not null for update;
    if not found then
        return false;
    end if;
    v_obstacle := runmoat_private.erase_with_cells(run_id, 'principal:' || v_caller, 'request');
    if v_obstacle = 'on_hold' then
        raise exception 'run % is on hold%', run_id, case when v_run.kind = 'session' then ', or one of its cells is' else '' end
            using errcode = 'object_not_in_prerequisite_state', constraint = 'on_hold',
                  hint = 'An administrator can release it.';
    elsif v_obstacle is not null then
        raise exception 'a cell of session % has not finished', run_id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'not_finished',
                  hint = 'A worker ends it within a second or two.';
    end if;
    return true;
end;
$$;
comment on function runmoat.erase is 'Destroys a finished run''s content for good. Its events and their proofs stay.';
