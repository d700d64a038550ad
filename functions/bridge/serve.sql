-- All that a bridge can call. It never acts as its own login: with no secret it is nobody.

create or replace function runmoat_bridge.serve(p_request jsonb, p_body bytea)
returns table (status int, headers text, body bytea, wait_for text, after_ms int, resume text)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set timezone = 'UTC' set lock_timeout = '5s' as $$
begin
    perform runmoat_private.require_login_role('runmoat_bridge');
    perform runmoat_api.set_credential(p_request);
    return query select r.status, r.headers::text, r.body, r.wait_for::text, r.after_ms, r.resume::text
                   from runmoat_api.answer(p_request, p_body) as r;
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
-- Each feed is {run, cursor, state, viewers: [secret...]}. A row with no viewer holds what is new in a feed, and comes
-- only if somebody may read it. A row with a viewer (from 1) holds what is for that one alone. Rights are checked
-- whenever there is something to send, and with p_check_all, regardless. It stops after about 8 MiB.
create or replace function runmoat_bridge.read(p_feeds jsonb, p_check_all boolean)
returns table (feed int, viewer int, messages text, cursor text, state text, more boolean, close_code int)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set timezone = 'UTC' as $$
declare
    v_left int := 8 << 20;
    v_feed record;
    v_new record;
    v_viewer record;
    v_readable boolean;
    v_moved boolean;
begin
    perform runmoat_private.require_login_role('runmoat_bridge');
    for v_feed in select f.*, f.ordinality::int as place
                    from rows from (jsonb_to_recordset(p_feeds) as (run text, cursor text, state text, viewers text[]))
                         with ordinality as f
    loop
        exit when v_left <= 0;
        v_new := runmoat_api.prepare_feed(v_feed.run, v_feed.cursor, v_feed.state);
        v_moved := v_new.state is distinct from v_feed.state or v_new.state is null;
        continue when v_new.messages = '{}' and not v_moved and not p_check_all;
        v_readable := false;
        for v_viewer in
            select s.place::int, a.* from unnest(v_feed.viewers) with ordinality as s (secret, place),
                   runmoat_api.admit_viewer(s.secret, v_feed.run::uuid, v_moved and not v_new.more) as a
        loop
            v_readable := v_readable or coalesce(v_viewer.close_code, 0) < 4000;
            if v_viewer.message is not null then
                return query values (v_feed.place, v_viewer.place, v_viewer.message, null, null, null::boolean,
                                     v_viewer.close_code);
            end if;
        end loop;
        if v_readable and (v_moved or v_new.messages <> '{}') then
            messages := array_to_string(v_new.messages, e'\n');
            v_left := v_left - octet_length(messages);
            return query values (v_feed.place, 0, messages, v_new.cursor, v_new.state, v_new.more or v_left <= 0,
                                 null::int);
        end if;
    end loop;
end;
$$;
