-- Checks the audit log from inside the database: the chains, and the stored rows against what the chains say.

create or replace function runmoat_private.chain_faults(p_chain runmoat_private.chains)
returns table (number int, fault text) language plpgsql stable as $$
declare
    v_event runmoat_private.events;
    v_hash bytea := runmoat_private.chain_origin();
    v_last int := 0;
begin
    for v_event in select e.* from runmoat_private.events as e where e.chain_id = p_chain.id order by e.number loop
        number := v_event.number;
        fault := case when v_event.number <> v_last + 1 then 'the event before this one is missing'
                      when v_event.previous_hash <> v_hash then 'the event does not follow from the one before'
                      when v_event.hash <> runmoat_private.event_hash(v_event) then 'the event does not match its hash'
                 end;
        if fault is not null then
            return next;
        end if;
        v_hash := v_event.hash;
        v_last := v_event.number;
    end loop;
    if v_last = 0 or (v_last, v_hash) <> (p_chain.length, p_chain.head) then
        return query values (p_chain.length, 'the chain does not end at its recorded head');
    end if;
end;
$$;

-- Where a run's stored rows differ from what its audit events say. Call it only for a chain that has no faults, whose
-- bodies are then known to be JSON.
create or replace function runmoat_private.content_faults(p_run runmoat_private.runs)
returns table (number int, fault text) language plpgsql stable as $$
declare
    v_event record;
    v_ended boolean := false;
    v_execution_id uuid;
begin
    if p_run.salt is null then
        return query select null::int, 'the run''s content is gone, and no erasure is on record'
                      where not exists (select from runmoat_private.events as e
                                         where e.chain_id = p_run.id and e.kind = 'run.erased');
        return;
    end if;
    for v_event in
        select e.number, e.kind, e.actor, e.body::jsonb as body
          from runmoat_private.events as e where e.chain_id = p_run.id order by e.number
    loop
        number := v_event.number;
        v_execution_id := case when runmoat_private.is_single(p_run.kind) then p_run.execution_id
                               else (v_event.body ->> 'execution')::uuid end;
        v_ended := v_ended or v_event.kind in ('run.refused', 'run.finished')
                   or (v_event.kind = 'execution.finished' and runmoat_private.is_single(p_run.kind));
        fault := case
            when v_event.number = 1 and (v_event.actor, v_event.body ->> 'labels') is distinct from (
                     'principal:' || p_run.principal_id,
                     runmoat_private.salted_digest(p_run.salt, runmoat_private.utf8(p_run.labels::text)))
                then 'the run''s principal or labels differ from those recorded'
            when v_event.kind like '%.submitted' and v_event.body -> 'digests' is distinct from (
                     select runmoat_private.job_digests(j, p_run.salt) from runmoat_private.jobs as j
                      where j.execution_id = v_execution_id)
                then 'the stored source, input or files differ from those recorded'
            when v_event.kind = 'execution.finished' and v_event.body is distinct from (
                     select d.body
                       from runmoat_private.executions as x, runmoat_private.describe_result(x, p_run.salt) as d
                      where x.id = v_execution_id
                        and (not runmoat_private.is_single(p_run.kind)
                             or (x.status, x.reason_code) is not distinct from (p_run.status, p_run.reason_code)))
                then 'the stored result, output or changes differ from those recorded'
            when v_event.number = 1 and v_event.body ->> 'task' is distinct from (
                     select runmoat_private.task_digest(t.task, t.options, p_run.salt) from runmoat_private.tasks as t
                      where t.run_id = p_run.id)
              or v_event.kind = 'step.finished' and v_event.body ->> 'digest' is distinct from (
                     select runmoat_private.step_digest(s, p_run.salt) from runmoat_private.steps as s
                      where (s.run_id, s.number) = (p_run.id, (v_event.body -> 'step')::int))
                then 'the stored task or steps differ from those recorded'
            when v_event.kind = 'run.finished' and v_event.body <> runmoat_private.describe_ending(p_run)
                then 'the stored result differs from the one recorded'
        end;
        if fault is not null then
            return next;
        end if;
    end loop;
    if (select count(s.outcome) from runmoat_private.steps as s where s.run_id = p_run.id)
       > (select count(*) from runmoat_private.events as e where e.chain_id = p_run.id and e.kind = 'step.finished')
    then
        return query values (number, 'the stored task or steps differ from those recorded');
    end if;
    if p_run.finished_at is not null and not v_ended then
        return query values (number, 'the run has ended, but no event says so');
    end if;
end;
$$;

create or replace function runmoat.verify_audit(only_run uuid default null)
returns table (chain_id uuid, run_id uuid, number int, fault text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
    v_caller uuid := runmoat_private.caller();
    v_all boolean := runmoat_private.caller_has('runmoat_auditor');
    v_row record;
begin
    perform runmoat_private.refuse_suspended(runmoat_private.identity());  -- or no rows would read as no faults
    if only_run is not null then
        perform runmoat_private.find_run(only_run);
    end if;
    for v_row in
        select c as chain, r as run, c.id as chain_id, r.id as run_id
          from (select id from runmoat_private.chains where only_run is null and (v_all or owner_id = v_caller)
                union select id from runmoat_private.runs where only_run is null and (v_all or principal_id = v_caller)
                union select only_run where only_run is not null) as readable
          left join runmoat_private.chains as c on c.id = readable.id
          left join runmoat_private.runs as r on r.id = readable.id
    loop
        if v_row.chain_id is null then
            return query values (v_row.run_id, v_row.run_id, null::int, 'the run has no chain');
            continue;
        end if;
        return query select v_row.chain_id, v_row.run_id, f.* from runmoat_private.chain_faults(v_row.chain) as f;
        continue when found;
        if v_row.run_id is not null then
            return query select v_row.chain_id, v_row.run_id, f.* from runmoat_private.content_faults(v_row.run) as f;
        else
            return query select e.chain_id, e.chain_id, e.number, 'the run that this chain records is missing'
                           from runmoat_private.events as e
                          where e.chain_id = v_row.chain_id and e.number = 1 and e.kind like 'run.%';
        end if;
    end loop;
    if v_all and only_run is null then
        return query select e.chain_id, null::uuid, min(e.number), 'the events belong to no chain'
                       from runmoat_private.events as e
                      where not exists (select from runmoat_private.chains as c where c.id = e.chain_id)
                      group by e.chain_id;
    end if;
end;
$$;
comment on function runmoat.verify_audit
    is 'One row per fault in the audit chains that you may read; none if all is well.';
