-- What admission does for a request that has "after" or "start_at".

-- p_after is the run that it names, if that is the caller's.
create or replace function runmoat_private.check_wait(p_request runmoat_private.request, p_after runmoat_private.runs)
returns runmoat_private.refusal language sql stable
return case when p_request.after is not null and p_after.id is null then runmoat_private.invalid(
                'bad_after', format('after: you have no run with id %s', p_request.after), 'Name one of your own runs.')
            when p_request.start_at not between 'epoch' and now() + interval '366 days' then runmoat_private.invalid(
                'bad_start_at', 'start_at must be from 1970 to 366 days from now', 'Leave it out to start at once.') end;

-- A run that takes its files from the one that it waits for cannot have its whole job yet. This is what the job does not
-- otherwise keep of the request, for runmoat_private.complete_job. p_given is the request's argument "files".
create or replace function runmoat_private.pending_part(p_request runmoat_private.request, p_given jsonb)
returns jsonb language sql stable
return jsonb_build_object('entry', p_request.entry, 'has_source', p_request.source is not null,
                          'packages', p_request.packages,
                          'removed', (select jsonb_object_agg(f.key, f.value) from jsonb_each(p_given) as f
                                       where f.value = 'null'));

-- One that follows a run is due at once. Whether that run has ended cannot be settled here, since this transaction may
-- stay open while it does.
create or replace function runmoat_private.begin_waiting(p_run runmoat_private.runs)
returns void language sql as $$
    insert into runmoat_private.waiting (execution_id, run_id, principal_id, ordinal, after_id, due_at)
    values (p_run.execution_id, p_run.id, p_run.principal_id, p_run.ordinal, p_run.after_id,
            case when p_run.after_id is null then p_run.start_at else p_run.queued_at end)
$$;
