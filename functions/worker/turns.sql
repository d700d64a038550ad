-- Whose turn it is.
--
-- Looking for the front of the queue is one index probe for each waiting principal, and is exact. But while any old
-- snapshot is open, rows that were claimed stay in the index, and every look has to step over all of them. So once
-- looks are slow, a session makes them a tenth of the time, and in between goes on from where it last took a row.
-- Then a new principal, a higher priority and a retry each wait for the next look.

-- The lanes of the queue that a worker takes from.
create or replace function runmoat_private.lanes_of(p_worker runmoat_private.workers)
returns text[] language sql immutable
return array['container', p_worker.id::text] || case when p_worker.isolation = 'gvisor' then array['gvisor'] end;

-- The front of each principal's work: the one with the fewest running first, then the longest since it was served.
create or replace function runmoat_private.look_for_turns(p_lanes text[])
returns runmoat_private.turn[] language plpgsql stable set enable_sort = off as $$
declare
    v_turns runmoat_private.turn[] := '{}'::runmoat_private.turn[];
    v_turn runmoat_private.turn;
    v_lane text;
begin
    foreach v_lane in array p_lanes loop
        v_turn.principal_id := '00000000-0000-0000-0000-000000000000'::uuid;
        loop
            select q.principal_id, q.lane, q.rank, q.ordinal into v_turn from runmoat_private.queue as q
             where q.lane = v_lane and q.principal_id > v_turn.principal_id
             order by q.principal_id, q.rank, q.ordinal limit 1;
            exit when not found;
            v_turns := v_turns || v_turn;
        end loop;
    end loop;
    if cardinality(v_turns) < 2 then
        return v_turns;
    end if;
    return array(
        select t from unnest(v_turns) as t
         order by (select count(*) from runmoat_private.attempts as a
                    where a.principal_id = t.principal_id and a.finished_at is null),
                  (select a.started_at from runmoat_private.attempts as a
                    where a.principal_id = t.principal_id order by a.started_at desc limit 1) nulls first,
                  t.rank, t.ordinal);
end;
$$;

create or replace function runmoat_private.find_turns(p_lanes text[])
returns runmoat_private.bookmark language plpgsql as $$
declare
    v_mark runmoat_private.bookmark :=
        nullif(current_setting('runmoat.bookmark', true), '')::runmoat_private.bookmark;
    v_began timestamptz := clock_timestamp();
    v_found runmoat_private.turn[];
    v_cost interval;
begin
    if v_mark.look_at > v_began then
        return v_mark;
    end if;
    v_found := runmoat_private.look_for_turns(p_lanes);
    v_cost := clock_timestamp() - v_began;
    if v_cost < interval '1 ms' then
        return (0, null::interval, null::timestamptz, v_found)::runmoat_private.bookmark;
    end if;
    -- One slow look may only mean a busy host.
    v_mark.slow_looks := coalesce(v_mark.slow_looks, 0) + 1;
    if v_mark.slow_looks >= 4 then
        v_mark.look_at := clock_timestamp() + 10 * least(v_cost, v_mark.cheapest);
        v_mark.cheapest := null;
    end if;
    v_mark.cheapest := least(v_cost, v_mark.cheapest);
    -- Those with nothing queued keep their places, so that what they submit next is seen at once.
    v_mark.turns := v_found || array(
        select t from unnest(v_mark.turns) as t
         where not exists (select from unnest(v_found) as f where (f.principal_id, f.lane) = (t.principal_id, t.lane))
         limit 16);
    return v_mark;
end;
$$;

create or replace function runmoat_private.keep_bookmark(p_mark runmoat_private.bookmark)
returns text language sql
return set_config('runmoat.bookmark', case when p_mark.slow_looks > 0 then p_mark::text else '' end, false);

-- How many more of a principal's executions may start, up to p_wanted. A cap's lock is held until the claim commits,
-- and the count is taken after it, so the cap is exact.
create or replace function runmoat_private.allowance(p_principal_id uuid, p_wanted int)
returns int language plpgsql as $$
declare
    v_cap int;
begin
    select (v.rules -> 'max_running')::int into v_cap
      from runmoat_private.principals as p
      join runmoat_private.policies as c on c.name = p.policy
      join runmoat_private.policy_versions as v on v.id = c.version_id
     where p.id = p_principal_id and p.suspended_at is null;
    if not found then
        return 0;
    elsif v_cap >= 1000000 then
        return p_wanted;
    end if;
    perform from runmoat_private.claim_locks as l where l.principal_id = p_principal_id for update skip locked;
    if not found then
        return 0;
    end if;
    return greatest(0, least(p_wanted, v_cap - (select count(*) from runmoat_private.attempts as a
                                                 where a.principal_id = p_principal_id and a.finished_at is null)));
end;
$$;
