-- A run as a sequence of messages, read by cursor. The socket and the output route send the same ones.

create or replace function runmoat_api.parse_cursor(p_text text)
returns runmoat_api.cursor language plpgsql stable as $$
begin
    if p_text !~ '^\d{1,9}(\.\d{1,9}){3}$' then
        perform runmoat_private.reject(
            'bad_cursor', 'that is not a cursor', 'Pass the cursor of the last message that you had.');
    end if;
    return ('(' || replace(coalesce(p_text, '0.0.0.0'), '.', ',') || ')')::runmoat_api.cursor;
end;
$$;

create or replace function runmoat_api.cursor_text(p_cursor runmoat_api.cursor)
returns text language sql immutable
return p_cursor.execution::text || '.' || p_cursor.attempt::text || '.' || p_cursor.chunk::text || '.'
    || p_cursor.step::text;

-- The chunks after the cursor, up to the end of execution p_last, or until p_bytes have been passed. more says that it
-- stopped for that reason.
create or replace function runmoat_api.read_chunks(
    p_run_id uuid, inout cursor runmoat_api.cursor, p_last int, p_bytes int, out messages text[], out more boolean)
language plpgsql stable as $$
declare
    v_from constant runmoat_api.cursor := cursor;
    v_left int := p_bytes;
    v_attempt record;
    v_chunk runmoat_private.output;
begin
    messages := '{}'::text[];
    for v_attempt in
        select e.number as execution, n as number,
               case when (e.number, n) = (v_from.execution, v_from.attempt) then v_from.chunk else 0 end as last_chunk
          from runmoat_private.executions as e, generate_series(1, e.attempt) as n
         where e.run_id = p_run_id and e.number between v_from.execution and p_last
           and (e.number, n) >= (v_from.execution, v_from.attempt)
         order by e.number, n
    loop
        for v_chunk in
            select o.* from runmoat_private.output as o
             where (o.run_id, o.execution, o.attempt) = (p_run_id, v_attempt.execution, v_attempt.number)
               and o.number > v_attempt.last_chunk
             order by o.number
        loop
            more := v_left <= 0;
            if more then
                return;
            elsif (v_chunk.execution, v_chunk.attempt) <> (cursor.execution, cursor.attempt) then
                cursor := (v_chunk.execution, v_chunk.attempt, 0, cursor.step)::runmoat_api.cursor;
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

-- A task's steps too, with each execution's output inside its step.
create or replace function runmoat_api.read_output(
    p_run_id uuid, inout cursor runmoat_api.cursor, p_bytes int, out messages text[], out more boolean)
language plpgsql stable as $$
declare
    v_from constant int := cursor.step;
    v_left int := p_bytes;
    v_news record;
    v_page record;
    v_message text;
begin
    messages := '{}'::text[];
    for v_news in
        select n.number, n.kind, n.text, s as step from runmoat_private.step_news as n
          join runmoat_private.steps as s on (s.run_id, s.number) = (n.run_id, n.step)
         where n.run_id = p_run_id and n.number > v_from order by n.number
    loop
        more := v_left <= 0;
        if v_news.kind = 'ended' and (v_news.step).execution is not null and not more then
            v_page := runmoat_api.read_chunks(p_run_id, cursor, (v_news.step).execution, v_left);
            cursor := v_page.cursor;
            messages := messages || v_page.messages;
            more := v_page.more;
            v_left := v_left - octet_length(array_to_string(v_page.messages, ''));
        end if;
        if more then
            return;
        end if;
        cursor.step := v_news.number;
        v_message := jsonb_build_object('cursor', runmoat_api.cursor_text(cursor)) || case v_news.kind
            when 'reply' then jsonb_build_object('type', 'reply', 'step', (v_news.step).number, 'text', v_news.text)
            else jsonb_build_object('type', 'step', 'number', (v_news.step).number, 'kind', (v_news.step).kind,
                                    'model', (v_news.step).model, 'finished', v_news.kind = 'ended')
                 || case when v_news.kind = 'ended' then jsonb_build_object(
                             'outcome', (v_news.step).outcome, 'note', (v_news.step).note, 'reply', (v_news.step).reply)
                         else '{}' end end;
        messages := messages || v_message;
        v_left := v_left - octet_length(v_message);
    end loop;
    v_page := runmoat_api.read_chunks(p_run_id, cursor, 2147483647, v_left);
    cursor := v_page.cursor;
    messages := messages || v_page.messages;
    more := v_page.more;
end;
$$;

-- Where the run's present attempt begins; for a run that has steps, its start.
create or replace function runmoat_api.latest_cursor(p_run runmoat_private.runs)
returns runmoat_api.cursor language sql stable
return coalesce((select (e.number, e.attempt, 0, 0)::runmoat_api.cursor from runmoat_private.executions as e
                  where e.id = p_run.execution_id
                    and not exists (select from runmoat_private.step_news as n where n.run_id = p_run.id)),
                runmoat_api.parse_cursor(null));

create or replace function runmoat_api.page_of_output(p_run_id uuid, p_cursor text)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_run runmoat_private.runs := runmoat_private.find_run(p_run_id);
    v_page record := runmoat_api.read_output(
        p_run_id, case when p_cursor = 'latest' then runmoat_api.latest_cursor(v_run)
                       else runmoat_api.parse_cursor(p_cursor) end,
        case when runmoat_api.room() is null then 4 << 20 else 1 << 19 end);
begin
    return runmoat_api.reply(200, json_build_object(
        'messages', v_page.messages::json[], 'cursor', runmoat_api.cursor_text(v_page.cursor), 'more', v_page.more,
        'run', runmoat_api.run_json(p_run_id, 'none') - 'source'));
end;
$$;

-- A string that changes whenever the run's state does, apart from its output. The bridge compares it with the last to
-- know when to tell viewers. Null if there is no such run.
create or replace function runmoat_api.state_of(p_run_id uuid)
returns text language plpgsql stable as $$
begin
    return (select concat_ws(' ', runmoat_private.shown_status(r), e.number, e.status, e.attempt,
                             case when r.finished_at is null then runmoat_private.waiting_code(r) end)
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

-- Returns the principal of a viewer that may read the run. For one that may not, returns the error to send it, and the
-- code to close its socket with.
create or replace function runmoat_api.admit_viewer(
    p_secret text, p_run_id uuid, out principal_id uuid, out refusal text, out close_code int)
language plpgsql stable as $$
declare
    v_response runmoat_api.response;
begin
    perform set_config('runmoat.secret', coalesce(nullif(p_secret, ''), '-'), true);
    v_response := runmoat_api.check_roles('{runmoat_user, runmoat_auditor}');
    principal_id := runmoat_private.caller();
    if v_response.status is null and not exists (
           select from runmoat_private.runs as r
            where r.id = p_run_id and runmoat_private.in_reach(r.tenant, runmoat_private.caller_tenant())
              and (r.principal_id = admit_viewer.principal_id or runmoat_private.caller_has('runmoat_auditor'))) then
        v_response := runmoat_api.failure(404, 'no_run', format('you have no run with id %s', p_run_id), null);
    end if;
    if v_response.status is not null then
        refusal := (convert_from(v_response.body, 'UTF8')::jsonb || '{"type": "error"}')::text;
        close_code := 4000 + v_response.status;
    end if;
end;
$$;

-- The message "status", or "end" with the code to close the socket with. It is the same for all who may read the run, and
-- is made with the rights of one of them.
create or replace function runmoat_api.state_message(p_secret text, p_run_id uuid, out message text, out close_code int)
language plpgsql stable as $$
declare
    v_run jsonb;
begin
    perform set_config('runmoat.secret', p_secret, true);
    v_run := runmoat_api.run_json(p_run_id, 'none') - 'source';
    if v_run ->> 'finished_at' is null then
        message := jsonb_build_object('type', 'status', 'run', v_run);
        return;
    end if;
    close_code := 1000;
    message := jsonb_build_object('type', 'end', 'run', v_run)
               || jsonb_strip_nulls(jsonb_build_object('displays', runmoat_api.displays_json(p_run_id)))
               || coalesce((select jsonb_build_object('result', v.value) from runmoat_private.results as v
                             where v.execution_id = (select (runmoat_private.find_run(p_run_id)).execution_id)), '{}');
end;
$$;
