-- What is particular to a run of the kind "session". functions/private/hooks.sql says how these are called.

create or replace function runmoat_private.session_hook_ended(p_run runmoat_private.runs, p_actor text)
returns void language plpgsql as $$
begin
    delete from runmoat_private.open_sessions as o where o.run_id = p_run.id;
    perform runmoat_private.end_orphaned_cells(array[p_run.id], p_actor);
end;
$$;
