-- A run as a sequence of messages, read by cursor. The socket and the output route send the same ones.

create or replace function runmoat_api.parse_cursor(p_text text)
returns runmoat_api.cursor language plpgsql stable as $$
begin
    if p_text !~ '^\d{1,9}(\.\d{1,9}){3}$' then
        perform runmoat_private.reject('that is not a cursor', 'Pass the cursor of the last message that you had.');
    end if;
    return ('(' || replace(coalesce(p_text, '0.0.0.0'), '.', ',') || ')')::runmoat_api.cursor;
end;
$$;

create or replace function runmoat_api.cursor_text(p_cursor runmoat_api.cursor)
returns text language sql immutable
return p_cursor.execution::text || '.' || p_cursor.attempt::text || '.' || p_cursor.chunk::text || '.'
    || p_cursor.step::text;

-- The chunks after the cursor, until p_bytes have been passed. more says that it stopped for that reason.
create or replace function runmoat_api.read_output(
    p_run_id uuid, inout cursor runmoat_api.cursor, p_bytes int, out messages text[], out more boolean)
language plpgsql stable as $$
declare
    v_from constant runmoat_api.cursor := cursor;
    v_left int := p_bytes;
    v_execution record;
    v_chunk runmoat_private.output;
begin
    messages := '{}'::text[];
    for v_execution in
        select e.id, e.number from runmoat_private.executions as e
         where e.run_id = p_run_id and e.number >= v_from.execution order by e.number
    loop
        for v_chunk in
            select o.* from runmoat_private.output as o
             where o.execution_id = v_execution.id
               and (o.attempt, o.number) > (case when v_execution.number = v_from.execution then v_from.attempt else 0 end,
                                            v_from.chunk)
             order by o.attempt, o.number
        loop
            more := v_left <= 0;
            if more then
                return;
            elsif (v_execution.number, v_chunk.attempt) <> (cursor.execution, cursor.attempt) then
                cursor := (v_execution.number, v_chunk.attempt, 0, cursor.step)::runmoat_api.cursor;
                messages := messages || json_build_object(
                    'type', 'attempt', 'cursor', runmoat_api.cursor_text(cursor), 'execution', cursor.execution,
                    'attempt', cursor.attempt, 'retry', cursor.attempt > 1)::text;
            end if;
            cursor.chunk := v_chunk.number;
            messages := messages || json_strip_nulls(json_build_object(
                'type', 'output', 'cursor', runmoat_api.cursor_text(cursor), 'stream', v_chunk.stream,
                'text', runmoat_private.chunk_text(v_chunk.data, v_chunk.repaired),
                'data', case when v_chunk.repaired is not null then runmoat_api.base64(v_chunk.data) end))::text;
            v_left := v_left - length(v_chunk.data) - 100;
        end loop;
    end loop;
    more := false;
end;
$$;

-- Where the run's present attempt begins.
create or replace function runmoat_api.latest_cursor(p_run runmoat_private.runs)
returns runmoat_api.cursor language sql stable
return coalesce((select (e.number, e.attempt, 0, 0)::runmoat_api.cursor from runmoat_private.executions as e
                  where e.id = p_run.execution_id), runmoat_api.parse_cursor(null));

create or replace function runmoat_api.page_of_output(p_run_id uuid, p_cursor text)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_run runmoat_private.runs := runmoat_private.find_run(p_run_id);
    v_page record := runmoat_api.read_output(
        p_run_id, case when p_cursor = 'latest' then runmoat_api.latest_cursor(v_run)
                       else runmoat_api.parse_cursor(p_cursor) end, 4 << 20);
begin
    return runmoat_api.reply(200, json_build_object(
        'messages', v_page.messages::json[], 'cursor', runmoat_api.cursor_text(v_page.cursor), 'more', v_page.more,
        'run', runmoat_api.run_json(p_run_id, 'none') - 'source'));
end;
$$;

-- Changes whenever a viewer has something new to be told, short of output. Null if there is no such run.
create or replace function runmoat_api.state_of(p_run_id uuid)
returns text language plpgsql stable as $$
begin
    return (select concat_ws(' ', r.status, e.number, e.status, e.attempt)
              from runmoat_private.runs as r left join runmoat_private.executions as e on e.id = r.execution_id
             where r.id = p_run_id);
end;
$$;

-- What is new after a cursor. It is read once for all the viewers that are there, and given to those that may see it.
create or replace function runmoat_api.prepare_feed(
    p_run text, p_cursor text, p_state text, out cursor text, out state text, out messages text[], out more boolean)
language plpgsql stable as $$
declare
    v_page record := runmoat_api.read_output(runmoat_api.id(p_run), runmoat_api.parse_cursor(p_cursor), 65536);
begin
    cursor := runmoat_api.cursor_text(v_page.cursor);
    messages := v_page.messages;
    more := v_page.more;
    state := case when more then p_state else runmoat_api.state_of(p_run::uuid) end;
end;
$$;

-- The messages that need the viewer's rights to make; or its refusal, with the code to close the socket with.
create or replace function runmoat_api.admit_viewer(
    p_secret text, p_run_id uuid, p_tell_state boolean, out message text, out close_code int)
language plpgsql stable as $$
declare
    v_run jsonb;
    v_refusal runmoat_api.response;
begin
    perform set_config('runmoat.secret', coalesce(nullif(p_secret, ''), '-'), true);
    v_refusal := runmoat_api.check_roles('{runmoat_user, runmoat_auditor}');
    if v_refusal.status is null and not exists (
           select from runmoat_private.runs as r
            where r.id = p_run_id
              and (r.principal_id = runmoat_private.caller() or runmoat_private.caller_has('runmoat_auditor'))) then
        v_refusal := runmoat_api.failure(404, format('you have no run with id %s', p_run_id), null);
    end if;
    if v_refusal.status is not null then
        message := (convert_from(v_refusal.body, 'UTF8')::jsonb || '{"type": "error"}')::text;
        close_code := 4000 + v_refusal.status;
    elsif p_tell_state then
        v_run := runmoat_api.run_json(p_run_id, 'none') - 'source';
        close_code := case when v_run ->> 'finished_at' is not null then 1000 end;
        message := json_build_object('type', case when close_code is null then 'status' else 'end' end, 'run', v_run);
    end if;
end;
$$;
