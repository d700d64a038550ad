-- The JSON value that a program may write to the file $RUNMOAT_RESULT.

create or replace view runmoat_private.results as
select e.id as execution_id, runmoat_private.text_of(c.bytes)::jsonb as value
  from runmoat_private.executions as e,
       lateral (select l.bytes from runmoat_private.content as l
                 where (l.run_id, l.execution, l.part, l.kind) = (e.run_id, e.number, e.attempt, 'result')
                offset 0) as c;

-- Why these bytes cannot be a result, or null. Results are read many at a time, so their numbers are held to less than
-- other JSON's.
create or replace function runmoat_private.result_fault(p_bytes bytea)
returns text language plpgsql stable as $$
declare
    v_numbers text;  -- the text without its strings
    v_fault text;
begin
    if length(p_bytes) > 1048576 then  -- as in sandbox/runner/protocol.h
        return 'it is above the limit of 1 MiB';
    end if;
    v_fault := (runmoat_private.read_json(p_bytes)).fault;
    if v_fault is not null then
        return 'it ' || v_fault;
    end if;
    v_numbers := regexp_replace(replace(replace(runmoat_private.text_of(p_bytes), '\\', ''), '\"', ''), '"[^"]*"', '', 'g');
    if v_numbers ~ '[eE][-+]?0*([4-9][0-9]{2}|[1-9][0-9]{3})' or strpos(translate(v_numbers, '123456789', '000000000'), repeat('0', 400)) > 0 then
        return 'a number in it has 400 digits or more, or such an exponent';
    elsif (select sum(m[1]::int) from regexp_matches(v_numbers, '[eE][-+]?0*([1-9][0-9]+)', 'g') as m) > 1048576 then
        return 'its exponents would add more than 1 MiB of zeros';
    end if;
    return null;
end;
$$;

-- Stores an attempt's result. Returns p_outcome, the rest of its worker's report, with a remark if the result is bad.
create or replace function runmoat_private.store_result(
    p_attempt runmoat_private.attempts, p_bytes bytea, p_outcome jsonb)
returns jsonb language plpgsql as $$
declare
    v_bytes constant bytea := case when substr(p_bytes, 1, 3) = '\xefbbbf' and length(p_bytes) <= 1048576
                                   then substr(p_bytes, 4) else p_bytes end;
    v_fault constant text := runmoat_private.result_fault(v_bytes);
begin
    if v_fault is not null then
        return '{"reason_code": "result_refused"}' || p_outcome || jsonb_build_object(
            'reason', concat_ws(' ', p_outcome ->> 'reason', format('Its result was left out: %s.', v_fault)));
    end if;
    insert into runmoat_private.content (run_id, execution, part, number, kind, bytes)
    values (p_attempt.run_id, p_attempt.execution, p_attempt.number, 1, 'result', v_bytes);
    return p_outcome;
end;
$$;
