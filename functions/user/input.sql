-- Sending input to an interactive run.

-- Null bytes end the input. Returns false if that is all that was asked, and it has ended already.
create or replace function runmoat_private.request_input(p_run_id uuid, p_bytes bytea)
returns boolean language plpgsql as $$
declare
    v_run constant runmoat_private.runs := runmoat_private.find_run(p_run_id, p_auditors_too => false);
    v_most_pieces constant int := 10000;
    v_sent record;
begin
    perform runmoat_private.acting_principal();
    select count(*) as pieces, coalesce(sum(length(p.bytes)), 0) as bytes, bool_or(p.bytes is null) as has_ended
      into v_sent from (select i.bytes from runmoat_private.inputs as i where i.run_id = v_run.id
                        union all
                        select q.bytes from runmoat_private.input_requests as q where q.run_id = v_run.id) as p;
    if v_run.salt is not null and not runmoat_private.is_interactive(v_run.id) then
        raise exception 'run % is not interactive', v_run.id
            using errcode = 'object_not_in_prerequisite_state', constraint = 'not_interactive',
                  hint = 'Submit the run, or the cell, with interactive => true.';
    elsif v_run.finished_at is not null or v_sent.has_ended then
        if p_bytes is null then
            return false;
        end if;
        raise exception 'run % has %', v_run.id,
                        case when v_run.finished_at is null then 'had the end of its input' else 'ended' end
            using errcode = 'object_not_in_prerequisite_state', constraint = 'input_ended', hint = 'Submit another.';
    elsif p_bytes is not null and v_sent.pieces >= v_most_pieces then
        raise exception 'run % has had the limit of % pieces of input', v_run.id, v_most_pieces
            using errcode = 'program_limit_exceeded', constraint = 'too_many_pieces', hint = 'Send more at a time.';
    end if;
    perform runmoat_private.raise_refusal(runmoat_private.over_limit(
        'the size in bytes of all its input',
        v_sent.bytes + length(p_bytes) + (select length(j.stdin) from runmoat_private.jobs as j
                                           where j.execution_id = v_run.execution_id),
        'stdin_bytes', runmoat_private.rules_of(v_run)));
    if p_bytes is distinct from '' then
        insert into runmoat_private.input_requests (run_id, bytes) values (v_run.id, p_bytes);
        perform pg_notify('runmoat_input', '');
    end if;
    return true;
end;
$$;

create or replace function runmoat.send(run_id uuid, text text default null, raw bytea default null)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if num_nonnulls(send.text, raw) <> 1 then
        perform runmoat_private.reject('bad_input', 'send takes either text or raw bytes',
                                       'runmoat.end_input ends the input.');
    end if;
    return runmoat_private.request_input(run_id, coalesce(raw, runmoat_private.utf8(send.text)));
end;
$$;
comment on function runmoat.send is 'Sends text or bytes to an interactive run''s stdin. It adds no newline.';

create or replace function runmoat.end_input(run_id uuid)
returns boolean language sql security definer set search_path = pg_catalog, pg_temp
return runmoat_private.request_input(run_id, null);
comment on function runmoat.end_input is 'Closes an interactive run''s stdin. False if it is closed already.';

create or replace function runmoat.input(run_id uuid)
returns table (number int, data bytea, stored_at timestamptz)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run_id constant uuid := (runmoat_private.find_run(run_id)).id;
begin
    return query select i.number, i.bytes, i.stored_at from runmoat_private.inputs as i
                  where i.run_id = v_run_id and i.bytes is not null order by i.number;
end;
$$;
comment on function runmoat.input is 'The input that an interactive run has been given, in order.';
