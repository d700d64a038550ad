-- Answers every request from a dashboard's pages, as the viewer and never as the dashboard's own login.
-- It accepts only a sign-in's cookie secret, which begins with rms_. With any other, the request is unauthenticated.
create or replace function runmoat_dashboard.serve(p_request jsonb, p_body bytea)
returns table (status int, headers jsonb, body bytea)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set timezone = 'UTC' set lock_timeout = '5s' as $$
begin
    perform runmoat_private.require_login_role('runmoat_dashboard');
    perform runmoat_api.set_credential(
        case when starts_with(p_request ->> 'secret', 'rms_') then p_request else '{}' end);
    return query select r.status, r.headers, r.body from runmoat_api.answer(p_request - 'resume', p_body, true) as r;
end;
$$;

-- The principal of a sign-in's cookie secret, or null if the sign-in is unknown or has ended. A dashboard asks before it
-- reads a request's body, and to give each principal only a share of its connections and memory.
create or replace function runmoat_dashboard.viewer(p_secret text)
returns uuid language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform runmoat_private.require_login_role('runmoat_dashboard');
    perform runmoat_api.set_credential(
        case when starts_with(p_secret, 'rms_') then jsonb_build_object('secret', p_secret) else '{}' end);
    return runmoat_private.identity();
end;
$$;
