-- Records the input that has been sent to these attempts, and returns each piece after the p_counts that the worker has
-- had. So it is safe to ask again. Null bytes end the input.
create or replace function runmoat_worker.take_input(p_worker_id uuid, p_attempt_ids uuid[], p_counts int[])
returns table (attempt_id uuid, bytes bytea)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_attempt runmoat_private.attempts;
begin
    perform runmoat_private.find_worker(p_worker_id);
    for v_attempt in
        select a.* from runmoat_private.attempts as a where a.id = any (p_attempt_ids) and a.worker_id = p_worker_id
    loop
        if exists (select from runmoat_private.input_requests as q where q.run_id = v_attempt.run_id) then
            perform from runmoat_private.attempts as a where a.id = v_attempt.id for no key update;
            continue when not found;
            perform runmoat_private.record_input(v_attempt);
        end if;
        return query select v_attempt.id, i.bytes from runmoat_private.inputs as i
                      where i.run_id = v_attempt.run_id and i.number > p_counts[array_position(p_attempt_ids, v_attempt.id)]
                      order by i.number;
    end loop;
end;
$$;
