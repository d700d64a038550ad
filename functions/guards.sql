-- Who may do what, and the triggers that keep the audit log append-only. Applied after every function.

do $$
declare
    v_table text;
begin
    -- Only what is missing is made: replacing a trigger would wait for every open transaction that submitted a run.
    for v_table in
        select t from unnest(array['events', 'chains', 'policy_versions', 'leaves', 'checkpoints']) as t
         where not exists (select from pg_trigger
                            where tgrelid = ('runmoat_private.' || t)::regclass and tgname = 'append_only')
    loop
        execute format('create trigger append_only before %s delete or truncate on runmoat_private.%I
                        for each statement execute function runmoat_private.refuse_change()',
                       case when v_table <> 'chains' then 'update or' end, v_table);
        execute format('alter table runmoat_private.%I enable always trigger append_only', v_table);
    end loop;
    if exists (select from pg_trigger where tgrelid = 'runmoat_private.events'::regclass and tgname = 'link') then
        return;
    end if;

    create trigger link before insert on runmoat_private.events
        for each row execute function runmoat_private.link_event();
    create trigger move_heads after insert on runmoat_private.events referencing new table as linked
        for each statement execute function runmoat_private.move_heads();
    alter table runmoat_private.events enable always trigger link, enable always trigger move_heads;

    -- Only the trigger above moves a chain's head.
    create trigger head_moves_by_events before update on runmoat_private.chains
        for each statement when (pg_trigger_depth() = 0) execute function runmoat_private.refuse_change();
    alter table runmoat_private.chains enable always trigger head_moves_by_events;
end;
$$;

-- Start from nothing. That also undoes whatever the owner's default privileges gave away.
do $$
declare
    v_grant record;
begin
    for v_grant in
        select distinct o.kind, o.name, coalesce(nullif(a.grantee, 0)::regrole::text, 'public') as grantee
          from (select 'schema', n.oid::regnamespace::text, n.nspacl, n.nspowner, n.oid from pg_namespace as n
                union all
                select 'table', c.oid::regclass::text, c.relacl, c.relowner, c.relnamespace from pg_class as c
                union all
                select 'routine', p.oid::regprocedure::text, coalesce(p.proacl, acldefault('f', p.proowner)),
                       p.proowner, p.pronamespace
                  from pg_proc as p where p.prolang <> (select oid from pg_language where lanname = 'c')
               ) as o (kind, name, acl, owner, schema), aclexplode(o.acl) as a
         where o.schema::regnamespace::text ~ '^runmoat(_(private|worker|notary|bridge|api|agent|dashboard))?$'
           and a.grantee <> o.owner
    loop
        execute format('revoke all on %s %s from %s', v_grant.kind, v_grant.name, v_grant.grantee);
    end loop;
end;
$$;

grant usage on schema runmoat
    to runmoat_user, runmoat_auditor, runmoat_admin, runmoat_worker, runmoat_notary, runmoat_monitor, runmoat_bridge,
       runmoat_agent;
grant execute on function runmoat.schema_version
    to runmoat_user, runmoat_auditor, runmoat_admin, runmoat_worker, runmoat_notary, runmoat_monitor, runmoat_bridge,
       runmoat_agent;
grant execute on function runmoat.metrics to runmoat_monitor, runmoat_admin, runmoat_auditor;

-- Views call these with their reader's rights.
grant select on all tables in schema runmoat to runmoat_user, runmoat_auditor, runmoat_admin;
grant execute on function runmoat_private.caller, runmoat_private.caller_has, runmoat_private.chunk_text,
    runmoat_private.task_source, runmoat_private.task_status
    to runmoat_user, runmoat_auditor, runmoat_admin;

grant execute on routine
    runmoat.result, runmoat.wait, runmoat.commit_or_fail, runmoat.explain_policy, runmoat.verify_audit,
    runmoat.changes, runmoat.files, runmoat.diagnostics, runmoat.receipt, runmoat.search_audit
    to runmoat_user, runmoat_auditor;
grant execute on routine runmoat.submit, runmoat.run, runmoat.cancel, runmoat.wait_all, runmoat.progress, runmoat.replay
    to runmoat_user;
grant execute on function runmoat.set_policy, runmoat.assign_policy, runmoat.rotate_ticket_key,
    runmoat.rotate_token_key,
    runmoat.suspend, runmoat.reinstate, runmoat.pause, runmoat.resume, runmoat.hold, runmoat.release,
    runmoat.probe, runmoat.probe_result, runmoat.record_canary, runmoat.drain
    to runmoat_admin;
grant execute on function runmoat.delegate, runmoat.renew_token, runmoat.close to runmoat_user;
grant execute on function runmoat.solve, runmoat.branch, runmoat.approve, runmoat.reject to runmoat_user;
grant execute on function runmoat.create_key, runmoat.revoke_key, runmoat.request
    to runmoat_user, runmoat_auditor, runmoat_admin, runmoat_monitor;
grant execute on function runmoat.erase to runmoat_user, runmoat_admin;

-- "runmoat audit verify" reads the tables themselves, since it trusts no function or view.
grant usage on schema runmoat_private to runmoat_auditor;
grant select on runmoat_private.events, runmoat_private.unsealed, runmoat_private.leaves, runmoat_private.checkpoints,
    runmoat_private.log, runmoat_private.policy_versions, runmoat_private.runs, runmoat_private.executions,
    runmoat_private.jobs, runmoat_private.files, runmoat_private.output, runmoat_private.changes,
    runmoat_private.chains, runmoat_private.principals, runmoat_private.tasks, runmoat_private.steps
    to runmoat_auditor;

grant usage on schema runmoat_worker to runmoat_worker;
grant execute on all functions in schema runmoat_worker to runmoat_worker;
grant usage on schema runmoat_notary to runmoat_notary;
grant execute on all functions in schema runmoat_notary to runmoat_notary;
grant usage on schema runmoat_bridge to runmoat_bridge;
grant execute on all functions in schema runmoat_bridge to runmoat_bridge;
grant usage on schema runmoat_agent to runmoat_agent;
grant execute on all functions in schema runmoat_agent to runmoat_agent;
