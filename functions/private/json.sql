-- The limits on JSON from users. A few bytes of it can cost a great deal: jsonb prints 1e131071 as 131,072 digits, takes
-- about 100 bytes of memory for each value that it parses, and holds nesting that most other readers fail on.

create or replace function runmoat_private.is_deeper_than_100(p_value jsonb)
returns boolean language sql immutable
return p_value @? 'strict $.**{101}';

-- Only a number that is very large, very small or zero can print much longer than it was written, so only those count.
create or replace function runmoat_private.has_huge_numbers(p_value jsonb)
returns boolean language plpgsql immutable as $$
declare
    v_number numeric;
    v_digits bigint := 0;
begin
    for v_number in
        select n::numeric
          from jsonb_path_query(p_value, 'strict $.** ? (@ > 1e40 || @ < -1e40 || (@ < 1e-40 && @ > -1e-40))') as n
         where n::numeric <> 0 or scale(n::numeric) > 40
    loop
        v_digits := v_digits + length(v_number::text);
        exit when v_digits > 4 << 20;
    end loop;
    return v_digits > 4 << 20;
end;
$$;

-- What is wrong with a value, to follow its name; or null. Call it before anything prints the value.
create or replace function runmoat_private.json_fault(p_value jsonb)
returns text language sql immutable
return case when runmoat_private.is_deeper_than_100(p_value) then 'is nested more than 100 deep'
            when p_value @? 'strict $.** ? (@.type() == "number")' and runmoat_private.has_huge_numbers(p_value)
                then 'has long numbers that come to more than 4 MiB when they are written out' end;

create or replace function runmoat_private.check_json(p_name text, p_value jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_fault constant text := runmoat_private.json_fault(p_value);
begin
    return case when v_fault is not null then runmoat_private.invalid(
        'bad_json', p_name || ' ' || v_fault, 'Give such a value as a string.') end;
end;
$$;

-- Counts commas outside strings, without parsing. Each step costs more than the one before, and few texts need it.
create or replace function runmoat_private.has_too_many_values(p_text text)
returns boolean language plpgsql immutable as $$
declare
    v_most constant int := 2000000;
    v_unescaped text;
begin
    if octet_length(p_text) <= v_most or octet_length(p_text) - octet_length(replace(p_text, ',', '')) <= v_most then
        return false;
    end if;
    v_unescaped := replace(replace(p_text, '\\', ''), '\"', '');
    -- A member has at most two strings, so four quotation marks.
    if octet_length(v_unescaped) - octet_length(replace(v_unescaped, '"', '')) > 4 * v_most then
        return true;
    end if;
    return (select sum(octet_length(p.part) - octet_length(replace(p.part, ',', ''))) > v_most
              from string_to_table(v_unescaped, '"') with ordinality as p (part, place) where p.place % 2 = 1);
end;
$$;

-- Parses UTF-8, which may begin with a byte-order mark. If there is a fault, which is as json_fault's, there is no value.
create or replace function runmoat_private.read_json(p_bytes bytea, out value jsonb, out fault text)
language plpgsql stable as $$
declare
    v_text text;
    v_detail text;
begin
    v_text := runmoat_private.text_of(case when substr(p_bytes, 1, 3) = '\xefbbbf' then substr(p_bytes, 4) else p_bytes end);
    if runmoat_private.has_too_many_values(v_text) then
        fault := 'has more than 2,000,000 values';
        return;
    end if;
    value := v_text::jsonb;
    fault := runmoat_private.json_fault(value);
    if fault is not null then
        value := null;
    end if;
exception
    when character_not_in_repertoire then
        fault := 'is not UTF-8, or has a NUL byte';
    when untranslatable_character then
        fault := 'has the character \u0000, which text cannot hold';
    when statement_too_complex then
        fault := 'is nested more than 100 deep';
    when numeric_value_out_of_range then
        fault := 'has a number with more than 131,072 digits before its point, or 16,383 after it';
    when data_exception or program_limit_exceeded then
        get stacked diagnostics v_detail = pg_exception_detail;
        fault := 'is not valid JSON' || coalesce(' (' || left(rtrim(nullif(v_detail, ''), '.'), 200) || ')', '');
end;
$$;
