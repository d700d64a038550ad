-- All that a bridge can call. It never acts as its own login: with no secret it is nobody.

-- The principal that a request's secret belongs to, whether that is a key or a token that has been verified.
create or replace function runmoat_api.presenter()
returns uuid language plpgsql stable as $$
declare
    v_id constant uuid := runmoat_private.identity();
begin
    return coalesce(v_id, (select r.principal_id from runmoat_private.runs as r
                            where v_id is null and r.id = (select runmoat_private.token_run(runmoat_private.presented_secret()))));
exception when invalid_authorization_specification then
    return null;
end;
$$;

-- api/router.sql describes the request. p_unpacked is what the bridge found in the archives that it was asked to open,
-- and p_room the most bytes that it can take as the answer.
-- principal_id comes with the answer to a head, so that the bridge knows whose share the request takes from.
create or replace function runmoat_bridge.serve(p_request jsonb, p_body bytea, p_unpacked jsonb default null,
                                                p_room bigint default null)
returns table (status int, headers text, body bytea, wait_for text, after_ms int, resume text, principal_id text)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set timezone = 'UTC' set lock_timeout = '2s' as $$
declare
    v_response runmoat_api.response;
begin
    perform runmoat_private.require_login_role('runmoat_bridge');
    perform runmoat_api.set_credential(p_request), set_config('runmoat.room', coalesce(p_room::text, ''), true);
    v_response := runmoat_api.answer(case when p_unpacked is null then p_request
                                          else jsonb_set(p_request, '{unpacked}', p_unpacked) end, p_body);
    return query values (v_response.status, v_response.headers::text, v_response.body, v_response.wait_for::text,
                         v_response.after_ms, v_response.resume::text,
                         case when p_request ? 'length' then runmoat_api.presenter()::text end);
end;
$$;

-- Of these runs and executions, those that a waiting request should now be answered for.
create or replace function runmoat_bridge.ended(p_ids uuid[])
returns setof text language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform runmoat_private.require_login_role('runmoat_bridge');
    return query
    select r.id::text from runmoat_private.runs as r where r.id = any (p_ids)
       and r.status not in ('queued', 'running') and runmoat_private.shown_status(r) <> 'running'
    union all
    select e.id::text from runmoat_private.executions as e where e.id = any (p_ids) and e.finished_at is not null;
end;
$$;

-- One snapshot for the output and the state, so that an end is never told before the last of the output.
--
-- Each feed is {principal, run, cursor, state, viewers: [secret...]}, and one principal's feeds come together. A row with
-- no viewer holds what is new in a feed, and comes only if somebody may read it. A row with a viewer (from 1) refuses that
-- one. Rights are checked whenever there is something to send, and with p_check_all, regardless.
--
-- A feed with no principal has viewers that the bridge does not know yet. They get no output, only a row with their
-- principal. A call gives each principal about 1 MiB, and stops after about 8 MiB.
create or replace function runmoat_bridge.read(p_feeds jsonb, p_check_all boolean)
returns table (feed int, viewer int, messages text, cursor text, state text, more boolean, close_code int, principal_id text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set timezone = 'UTC' as $$
declare
    v_left int := 8 << 20;
    v_principal text;
    v_principals_left int;
    v_feed record;
    v_new record;
    v_viewer record;
    v_reader text;
    v_moved boolean;
begin
    perform runmoat_private.require_login_role('runmoat_bridge');
    for v_feed in select f.*, f.ordinality::int as place
                    from rows from (jsonb_to_recordset(p_feeds) as (
                             principal text, run text, cursor text, state text, viewers text[])) with ordinality as f
    loop
        exit when v_left <= 0;
        if v_feed.principal is null then
            return query select v_feed.place, s.place::int, a.refusal, null, null, true, a.close_code, a.principal_id::text
                           from unnest(v_feed.viewers) with ordinality as s (secret, place),
                                runmoat_api.admit_viewer(s.secret, v_feed.run::uuid) as a;
            continue;
        elsif v_feed.principal is distinct from v_principal then
            v_principal := v_feed.principal;
            v_principals_left := 1 << 20;
        end if;
        continue when v_principals_left <= 0;
        v_new := runmoat_api.prepare_feed(v_feed.run, v_feed.cursor, v_feed.state);
        v_moved := v_new.state is distinct from v_feed.state or v_new.state is null;
        continue when v_new.messages = '{}' and not v_moved and not p_check_all;
        v_reader := null;
        for v_viewer in
            select s.*, a.* from unnest(v_feed.viewers) with ordinality as s (secret, place),
                   runmoat_api.admit_viewer(s.secret, v_feed.run::uuid) as a
        loop
            if v_viewer.refusal is null then
                v_reader := v_viewer.secret;
            else
                return query values (v_feed.place, v_viewer.place::int, v_viewer.refusal, null, null, null::boolean,
                                     v_viewer.close_code, null);
            end if;
        end loop;
        continue when v_reader is null or not (v_moved or v_new.messages <> '{}');
        close_code := null;
        if v_moved and not v_new.more then
            select v_new.messages || t.message, t.close_code into v_new.messages, close_code
              from runmoat_api.state_message(v_reader, v_feed.run::uuid) as t;
        end if;
        messages := array_to_string(v_new.messages, e'\n');
        v_left := v_left - octet_length(messages);
        v_principals_left := v_principals_left - octet_length(messages);
        return query values (v_feed.place, 0, messages, v_new.cursor, v_new.state,
                             v_new.more or least(v_left, v_principals_left) <= 0, close_code, null);
    end loop;
end;
$$;
