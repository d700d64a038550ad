-- What follows once a run's end has committed: it gets its place in runmoat.finished, and its followers are woken.

-- Takes the runs that have ended since p_since, and returns whether there may be more.
create or replace function runmoat_private.announce_ended(p_since timestamptz)
returns boolean language plpgsql as $$
declare
    v_batch constant int := 5000;
    v_ids uuid[];
begin
    with taken as (
        delete from runmoat_private.unannounced as u
         where u.ctid = any (array(select l.ctid from runmoat_private.unannounced as l
                                    where l.at >= p_since order by l.at limit v_batch))
        returning u.*
    ), numbered as (
        insert into runmoat_private.announced
        select t.principal_id,
               coalesce((select a.number from runmoat_private.announced as a
                          where a.principal_id = t.principal_id order by a.number desc limit 1), 0)
               + row_number() over (partition by t.principal_id order by t.at), t.run_id
          from taken as t)
    select array_agg(t.run_id) into v_ids from taken as t;
    if v_ids is not null then
        perform runmoat_private.wake_followers(v_ids, 8);
        perform pg_notify('runmoat_finished', '');
    end if;
    return coalesce(cardinality(v_ids) = v_batch, false);
end;
$$;

-- One worker at a time does this, under the lock on the table tally, and for 50 ms at most. Returns whether there is
-- more to do, or null if another worker is at it.
--
-- An old snapshot keeps vacuum from removing the rows of runs that have been announced. So most calls look only at recent
-- ones. One with p_looks_back also finds a run whose end was long in committing.
create or replace function runmoat_private.announce(p_actor text, p_looks_back boolean)
returns boolean language plpgsql as $$
declare
    v_until constant timestamptz := clock_timestamp() + interval '50 ms';
    v_has_more boolean;
begin
    perform from runmoat_private.tally for update skip locked;
    if not found then
        return null;
    end if;
    loop
        v_has_more := runmoat_private.announce_ended(case when p_looks_back then '-infinity' else now() - interval '10 s' end);
        v_has_more := runmoat_private.release_waiting(p_actor, v_until) or v_has_more;
        exit when not v_has_more or clock_timestamp() > v_until;
    end loop;
    return v_has_more;
end;
$$;
