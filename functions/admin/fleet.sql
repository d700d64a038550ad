create or replace function runmoat.drain(worker_id uuid)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_now constant timestamptz := clock_timestamp();
begin
    perform runmoat_private.acting_admin();
    perform runmoat_private.require_worker(worker_id);
    if not exists (select from runmoat.workers as w where w.id = worker_id and w.status = 'running') then
        return false;
    end if;
    insert into runmoat_private.worker_orders values (worker_id, 'drain', v_now);
    return runmoat_private.record_action('worker.drained', jsonb_build_object('worker', worker_id), v_now);
end;
$$;
comment on function runmoat.drain is 'Has a worker finish what it holds, and exit. False unless it was running.';
