-- Checks the audit log from inside the database: the chains, and then the rules in functions/rules.

-- p_ids are the chains to check, or null for all.
create or replace function runmoat_private.chain_faults(p_ids uuid[])
returns table (chain_id uuid, number int, fault text) language sql stable as $$
    select * from (
        select e.chain_id, e.number, case
                   when e.number <> lag(e.number, 1, 0) over chain + 1 then 'the event before this one is missing'
                   when e.previous_hash <> lag(e.hash, 1, runmoat_private.chain_origin()) over chain
                       then 'the event does not follow from the one before'
                   when e.hash is distinct from runmoat_private.event_hash(e.chain_id, e.number, e.at, e.kind, e.actor,
                                                                           e.body, e.previous_hash)
                       then 'the event does not match its hash' end as fault
          from runmoat_private.whole_events as e where p_ids is null or e.chain_id = any (p_ids)
        window chain as (partition by e.chain_id order by e.number)) as c
     where c.fault is not null
    union all
    select l.chain_id, l.number, 'the event is in the log, but has been deleted'
      from (select s.chain_id, s.number from runmoat_private.leaves as s
            union all select u.chain_id, u.number from runmoat_private.unsealed as u) as l
     where (p_ids is null or l.chain_id = any (p_ids))
       and not exists (select from runmoat_private.events as e where (e.chain_id, e.number) = (l.chain_id, l.number))
$$;

create or replace function runmoat.verify_audit(only_run uuid default null)
returns table (chain_id uuid, run_id uuid, number int, fault text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_caller constant uuid := runmoat_private.caller();
    v_ids uuid[];
begin
    perform runmoat_private.refuse_suspended(runmoat_private.identity());  -- or no rows would read as no faults
    if only_run is not null then
        v_ids := array[(runmoat_private.find_run(only_run)).id];
    elsif not runmoat_private.caller_has('runmoat_auditor') then
        v_ids := array(select r.id from runmoat_private.own_runs_with(v_caller, '{}') as r
                       union
                       select e.chain_id from runmoat_private.events as e
                        where e.number = 1 and e.actor = 'principal:' || v_caller
                          and (select runmoat_private.caller_tenant()) is null);
    end if;
    return query select f.chain_id, r.id, f.number, f.fault
                   from runmoat_private.chain_faults(v_ids) as f
                   left join runmoat_private.runs as r on r.id = f.chain_id;
    begin
        return query
        select f.chain_id, r.id, f.number, f.fault
          from (select * from runmoat_private.run_faults(v_ids)
                union all select * from runmoat_private.execution_faults(v_ids)
                union all select * from runmoat_private.content_faults(v_ids)
                union all select * from runmoat_private.step_faults(v_ids)
                union all select * from runmoat_private.action_faults(v_ids)) as f
          left join runmoat_private.runs as r on r.id = f.chain_id;
    exception when data_exception or cardinality_violation then
        return query values (only_run, only_run, null::int, 'a stored value or an event''s body is malformed');
    end;
end;
$$;
comment on function runmoat.verify_audit
    is 'One row per fault in the audit chains that you may read; none if all is well.';
