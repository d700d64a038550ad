-- What the canary found on a worker, whether an administrator or the worker itself reports it.

create or replace function runmoat_private.require_worker(p_worker_id uuid)
returns void language plpgsql as $$
begin
    if not exists (select from runmoat_private.workers as w where w.id = p_worker_id) then
        raise exception 'there is no worker with id %', coalesce(p_worker_id::text, 'null')
            using errcode = 'no_data_found', constraint = 'unknown_worker', hint = 'runmoat.workers lists them.';
    end if;
end;
$$;

-- Stores the findings, and quarantines the worker for a breach. Returns the body of the audit event.
create or replace function runmoat_private.store_canary(p_worker_id uuid, p_findings jsonb, p_at timestamptz)
returns jsonb language plpgsql as $$
declare
    v_outcome text;
begin
    perform runmoat_private.require_worker(p_worker_id);
    if jsonb_typeof(p_findings) is distinct from 'object' or octet_length(p_findings::text) > 16384 then
        perform runmoat_private.reject(
            'bad_findings', 'findings must be a JSON object of at most 16 KiB',
            'For example: {"network": {"outcome": "held"}}.');
    end if;
    select case when bool_or(f.value ->> 'outcome' = 'breached') then 'breached'
                when bool_and(f.value ->> 'outcome' is not distinct from 'held') then 'held'
                else 'inconclusive' end
      into v_outcome from jsonb_each(p_findings) as f;
    insert into runmoat_private.canary_results (worker_id, outcome, findings, checked_at)
    values (p_worker_id, v_outcome, p_findings, p_at);
    if v_outcome = 'breached' then
        insert into runmoat_private.worker_orders values (p_worker_id, 'quarantine', p_at);
        perform pg_notify('runmoat_cancel', '');
    end if;
    return jsonb_build_object('worker', p_worker_id, 'outcome', v_outcome, 'findings', p_findings);
end;
$$;
