-- Whether a run is free of holds. Under REPEATABLE READ a SELECT would miss a hold that was placed after the
-- transaction's snapshot. A unique key sees every committed row, so this tries to insert a hold, and removes it again.
create or replace function runmoat_private.is_free_of_holds(p_run_id uuid)
returns boolean language plpgsql as $$
begin
    insert into runmoat_private.holds (run_id) values (p_run_id) on conflict do nothing;
    if found then
        delete from runmoat_private.holds as h where h.run_id = p_run_id;
    end if;
    return found;
end;
$$;

-- Destroys a finished run's content and its salt. Its events stay as they are, so every proof still holds.
-- The caller has locked the run FOR UPDATE, which a new hold's foreign key waits for.
create or replace function runmoat_private.erase_content(p_run_id uuid, p_actor text, p_why text)
returns void language plpgsql as $$
declare
    v_executions uuid[] := array(select e.id from runmoat_private.executions as e where e.run_id = p_run_id);
begin
    delete from runmoat_private.tasks where run_id = p_run_id;
    delete from runmoat_private.steps where run_id = p_run_id;
    delete from runmoat_private.step_news where run_id = p_run_id;
    delete from runmoat_private.decisions where run_id = p_run_id;
    delete from runmoat_private.output where execution_id = any (v_executions);
    delete from runmoat_private.changes where execution_id = any (v_executions);
    delete from runmoat_private.files where execution_id = any (v_executions);
    delete from runmoat_private.jobs where execution_id = any (v_executions);
    update runmoat_private.executions set source_sha256 = null, reason = null where id = any (v_executions);
    update runmoat_private.runs
       set salt = null, labels = '{}', idempotency_key = null, request_digest = null, reason = 'Its content was erased.'
     where id = p_run_id;
    perform runmoat_private.append_event(p_run_id, 'run.erased', p_actor, jsonb_build_object('why', p_why));
end;
$$;

-- The rules that a run's policy has now, which decide its erasure whatever they were when it ran.
create or replace function runmoat_private.current_rules(p_version_id bigint)
returns jsonb language sql stable
return (select c.rules from runmoat_private.policy_versions as v
          join runmoat_private.policies as p on p.name = v.name
          join runmoat_private.policy_versions as c on c.id = p.version_id
         where v.id = p_version_id);
