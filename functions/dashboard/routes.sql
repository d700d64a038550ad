-- The HTTP API's routes, for a dashboard. It never acts as its own login: with no secret it is nobody.

create or replace function runmoat_dashboard.serve(p_request jsonb, p_body bytea)
returns table (status int, headers jsonb, body bytea)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off set enable_seqscan = off set timezone = 'UTC'
set plan_cache_mode = force_generic_plan set lock_timeout = '5s' as $$
begin
    perform runmoat_api.present(p_request);
    return query select r.status, r.headers, r.body from runmoat_api.answer(p_request - 'resume', p_body) as r;
end;
$$;
