-- Taking one principal's executions from the queue. turns.sql says what a head is.

-- Removes up to p_count of one principal's executions from the queue, starting at its head, and moves the head past
-- them. Those whose owner has asked to cancel come back apart from the wanted ones.
create or replace function runmoat_private.dequeue(
    inout head runmoat_private.queue_head, p_languages text[], p_count int, out wanted uuid[], out cancelled uuid[])
language plpgsql as $$
declare
    v_row record;
    v_from constant runmoat_private.queue_head := head;
begin
    wanted := '{}'::uuid[];
    cancelled := '{}'::uuid[];
    for v_row in
        with next as materialized (
            select q.ctid as place from runmoat_private.queue as q
             where q.lane = v_from.lane and q.principal_id = v_from.principal_id and q.tenant_id = v_from.tenant_id
               and (q.rank, q.ordinal) >= (v_from.rank, v_from.ordinal) and q.language = any (p_languages)
             order by q.rank, q.ordinal
             limit p_count for no key update skip locked)
        delete from runmoat_private.queue as q where q.ctid = any (array(select place from next))
        returning q.execution_id, q.rank, q.ordinal,
                  exists (select from runmoat_private.cancel_requests as c where c.run_id = q.run_id) as is_cancelled
    loop
        if (v_row.rank, v_row.ordinal) > (head.rank, head.ordinal) then
            head.rank := v_row.rank;
            head.ordinal := v_row.ordinal;
        end if;
        if v_row.is_cancelled then
            cancelled := cancelled || v_row.execution_id;
        else
            wanted := wanted || v_row.execution_id;
        end if;
    end loop;
end;
$$;

-- The same, for a principal whose tenants take turns. Its runs that have no tenant count as one more, which has no cap.
--
-- It goes round the tenants that have something queued, in the order of their ids, from the one that was served last.
-- That takes one probe of the index for each, and it stops once it has enough that have nothing running, so the cost
-- does not grow with their number. Among those that it found, the ones with the fewest running go first. The head moves
-- to the last that got a turn.
create or replace function runmoat_private.dequeue_in_turns(
    inout head runmoat_private.queue_head, p_languages text[], p_count int, p_cap int,
    out wanted uuid[], out cancelled uuid[])
language plpgsql as $$
declare
    v_from constant runmoat_private.queue_head := head;
    v_most_busy constant int := 16;  -- how many to pass in search of one that has nothing running
    v_running uuid[];
    v_last uuid;
    v_id uuid;
    v_has_wrapped boolean := false;
    v_ids uuid[] := '{}'::uuid[];
    v_loads int[];
    v_load int;
    v_idle int := 0;
    v_row record;
begin
    select array(select a.tenant_id from runmoat_private.attempts as a
                  where a.principal_id = v_from.principal_id and a.session_id is distinct from a.run_id),
           coalesce((select u.tenant_id from runmoat_private.turns as u
                      where u.principal_id = v_from.principal_id and u.lane = v_from.lane order by u.at desc limit 1),
                    runmoat_private.no_tenant())
      into v_running, v_last;
    v_id := v_last;
    if p_cap = 0 then
        -- Another worker is serving the tenants. A probe locks the row that it finds, and would hide it from that worker.
        v_ids := array[runmoat_private.no_tenant()];
        v_loads := array[0];
        v_idle := 1;
    end if;
    while p_cap > 0 and v_idle < p_count and cardinality(v_ids) < p_count + v_most_busy loop
        select q.tenant_id into v_id from runmoat_private.queue as q
         where q.lane = v_from.lane and q.principal_id = v_from.principal_id and q.tenant_id > v_id
           and q.language = any (p_languages)
         order by q.tenant_id, q.rank, q.ordinal limit 1 for no key update skip locked;
        exit when v_has_wrapped and (v_id <= v_last) is not true;
        if v_id is null then
            v_has_wrapped := true;
            v_id := '00000000-0000-0000-0000-000000000000'::uuid;
            continue;
        end if;
        v_load := cardinality(array_positions(v_running, v_id));
        if v_load < p_cap or v_id = runmoat_private.no_tenant() then
            v_ids := v_ids || v_id;
            v_loads := v_loads || v_load;
            v_idle := v_idle + (v_load = 0)::int;
        end if;
    end loop;

    wanted := '{}'::uuid[];
    cancelled := '{}'::uuid[];
    for v_row in
        with offered as materialized (
            select q.place, t.turn, t.load + row_number() over (partition by t.turn order by q.rank, q.ordinal) as level
              from unnest(v_ids, v_loads) with ordinality as t (id, load, turn), lateral (
                   select l.ctid as place, l.rank, l.ordinal from runmoat_private.queue as l
                    where l.lane = v_from.lane and l.principal_id = v_from.principal_id and l.tenant_id = t.id
                      and l.language = any (p_languages)
                    order by l.rank, l.ordinal
                    limit least(p_count - v_idle + (t.load = 0)::int,
                                case when t.id <> runmoat_private.no_tenant() then p_cap - t.load end)
                      for no key update skip locked) as q
        ), taken as (
            delete from runmoat_private.queue as q
             where q.ctid = any (array(select o.place from offered as o order by o.level, o.turn limit p_count))
            returning q.*)
        select t.*, exists (select from runmoat_private.cancel_requests as c where c.run_id = t.run_id offset 0) as is_cancelled
          from taken as t order by array_position(v_ids, t.tenant_id), t.rank, t.ordinal
    loop
        head.tenant_id := v_row.tenant_id;
        head.rank := v_row.rank;
        head.ordinal := v_row.ordinal;
        if v_row.is_cancelled then
            cancelled := cancelled || v_row.execution_id;
        else
            wanted := wanted || v_row.execution_id;
        end if;
    end loop;
    if found then
        insert into runmoat_private.turns values (head.principal_id, clock_timestamp(), head.lane, head.tenant_id);
    end if;
end;
$$;

-- Takes from the head of a principal that has tenants. With p_stays, as while scans are rationed, the head keeps its
-- place in the last tenant's part of the queue, and later claims go on from there until that tenant has nothing more.
create or replace function runmoat_private.dequeue_for_tenants(
    inout head runmoat_private.queue_head, p_languages text[], p_count int, p_stays boolean,
    out wanted uuid[], out cancelled uuid[])
language plpgsql as $$
declare
    v_taken record;
begin
    if head.rank is not null then
        v_taken := runmoat_private.dequeue(head, p_languages, runmoat_private.tenant_allowance(head, p_count));
        wanted := v_taken.wanted || v_taken.cancelled;
    end if;
    if coalesce(wanted, '{}') = '{}' then
        v_taken := runmoat_private.dequeue_in_turns(head, p_languages, p_count,
                                                    runmoat_private.locked_cap(head.principal_id, 'tenant_max_running'));
    end if;
    wanted := v_taken.wanted;
    cancelled := v_taken.cancelled;
    if p_stays then
        head := v_taken.head;
    end if;
end;
$$;
