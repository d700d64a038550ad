-- A worker's life: it registers, renews one lease that covers all its attempts, and signs off.

create or replace function runmoat_private.lease()
returns interval language sql immutable
return interval '15 s';

create or replace function runmoat_private.find_worker(p_worker_id uuid)
returns runmoat_private.workers language plpgsql stable as $$
declare
    v_worker runmoat_private.workers;
begin
    select w.* into v_worker from runmoat_private.workers as w where w.id = p_worker_id and w.login = session_user;
    if not found then
        raise exception 'worker % is not registered under this login', p_worker_id
            using errcode = 'insufficient_privilege', hint = 'Restart the worker.';
    end if;
    return v_worker;
end;
$$;

create or replace function runmoat_private.is_ordered(p_worker_id uuid, p_kind text)
returns boolean language sql stable
return exists (select from runmoat_private.worker_orders as o where o.worker_id = p_worker_id and o.kind = p_kind);

-- Called again when the worker moves to a new image. Returns the length of the lease in milliseconds.
create or replace function runmoat_worker.register(p_worker_id uuid, p_details jsonb)
returns int language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    insert into runmoat_private.workers as w
           (id, login, host, pid, version, engine, isolation, image, languages, slots, ceilings, decoys,
            lease_expires_at)
    select p_worker_id, session_user, d.*, clock_timestamp() + runmoat_private.lease()
      from jsonb_to_record(p_details) as d (
           host text, pid int, version text, engine text, isolation text, image text, languages text[], slots int,
           ceilings jsonb, decoys jsonb)
    on conflict (id) do update set image = excluded.image, languages = excluded.languages where w.login = session_user;
    perform runmoat_private.find_worker(p_worker_id);
    return runmoat_private.milliseconds(runmoat_private.lease())::int;
end;
$$;

-- The worker's own probes found a breach, perhaps before it had registered.
create or replace function runmoat_worker.report_breach(p_worker_id uuid, p_details jsonb, p_findings jsonb)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_chain_id uuid := gen_random_uuid();
    v_event jsonb;
begin
    perform runmoat_worker.register(p_worker_id, p_details);
    v_event := runmoat_private.store_canary(p_worker_id, p_findings);
    insert into runmoat_private.chains (id, length, head) values (v_chain_id, 0, runmoat_private.chain_origin());
    perform runmoat_private.append_event(v_chain_id, 'canary.' || (v_event ->> 'outcome'), 'worker:' || p_worker_id,
                                         v_event);
end;
$$;

create or replace function runmoat_worker.ticket_keys()
returns table (id int, secret bytea) language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select k.id, k.secret from runmoat_private.ticket_keys as k order by k.id
$$;

-- Gives up other workers' expired attempts, and those of this worker's that it does not hold: a claim whose reply
-- was lost, or a result that could not be stored. A quarantined worker keeps none.
create or replace function runmoat_private.sweep_attempts(p_worker_id uuid, p_held uuid[])
returns void language plpgsql as $$
declare
    v_attempt runmoat_private.attempts;
begin
    for v_attempt in
        select a.* from runmoat_private.attempts as a join runmoat_private.workers as w on w.id = a.worker_id
         where a.finished_at is null
           and (case when w.id = p_worker_id then a.id <> all (p_held) else w.lease_expires_at < clock_timestamp() end
                or runmoat_private.is_ordered(w.id, 'quarantine'))
           for no key update of a skip locked
    loop
        perform runmoat_private.lose_attempt(
            v_attempt, 'worker:' || p_worker_id,
            case when runmoat_private.is_ordered(v_attempt.worker_id, 'quarantine') then 'its worker was quarantined'
                 when v_attempt.worker_id = p_worker_id then 'its worker gave it up'
                 else 'its worker was lost' end);
    end loop;
end;
$$;

-- Renews the lease. Of the attempts that the worker holds, "gone" are no longer its own, and "cancel" are to be
-- stopped. "again" asks for another heartbeat soon.
create or replace function runmoat_worker.heartbeat(p_worker_id uuid, p_held uuid[])
returns jsonb language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    v_again boolean;
begin
    perform runmoat_private.find_worker(p_worker_id);
    update runmoat_private.workers as w set lease_expires_at = clock_timestamp() + runmoat_private.lease()
     where w.id = p_worker_id;
    perform runmoat_private.sweep_attempts(p_worker_id, p_held);
    v_again := runmoat_private.apply_cancels('worker:' || p_worker_id);
    return (select jsonb_build_object(
                'again', v_again, 'quarantined', runmoat_private.is_ordered(p_worker_id, 'quarantine'),
                'gone', coalesce(jsonb_agg(h.id) filter (where a.id is null), '[]'),
                'cancel', coalesce(jsonb_agg(h.id) filter (where exists (
                    select from runmoat_private.cancel_requests as c where c.run_id = a.run_id)), '[]'))
              from unnest(p_held) as h (id)
              left join runmoat_private.attempts as a
                     on a.id = h.id and a.worker_id = p_worker_id and a.finished_at is null);
end;
$$;

-- Whatever the worker still has goes back to the queue at once.
create or replace function runmoat_worker.sign_off(p_worker_id uuid)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform runmoat_private.find_worker(p_worker_id);
    update runmoat_private.workers as w set stopped_at = clock_timestamp(), lease_expires_at = clock_timestamp()
     where w.id = p_worker_id;
    perform runmoat_private.sweep_attempts(p_worker_id, '{}');
end;
$$;
