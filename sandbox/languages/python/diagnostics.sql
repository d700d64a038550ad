-- Tracebacks (each of a chain, and unittest's), syntax errors and warnings. The place is the innermost of the user's.
create or replace function runmoat_private.parse_tracebacks(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_found runmoat_private.diagnostic;
    v_open boolean := false;
    v_test text;
    v_line text;
    v_match text[];
begin
    foreach v_line in array p_lines loop
        v_line := regexp_replace(v_line, '^ +\| ', '');  -- the margin of an exception group
        v_match := regexp_match(v_line, '^  File "(.*)", line ([0-9]{1,9})');
        if v_match is not null then
            v_found := runmoat_private.locate(v_found, v_match, p_files);
            v_open := true;
        elsif v_line like ' %' then
            continue;
        elsif v_open or v_line like 'SyntaxError: %' then
            v_found := runmoat_private.locate(
                v_found, regexp_match(v_line, 'in file (.*) on line ([0-9]{1,9})'), p_files, p_first => true);
            v_match := regexp_match(v_line, '^([\w.<>]+)(?:: (.*))?$');
            if v_match is not null then
                return next (case when v_test is null then 'python' else 'unittest' end, v_match[1], v_found.file,
                             v_found.line, concat_ws(': ', v_test, coalesce(v_match[2], v_match[1])));
            end if;
            v_found := null;
            v_open := false;
        elsif v_line ~ '^(FAIL|ERROR): \w+ \(|^Ran [0-9]+ test' then
            v_test := substring(v_line from '^(?:FAIL|ERROR): (\w+)');
        elsif v_line like '%Warning: %' then
            return query
            select d.* from regexp_match(v_line, '^([^:]+):([0-9]{1,9}): (\w*Warning): (.*)') as m,
                            runmoat_private.locate(runmoat_private.finding('python', m[3], m[4]), m[1:2], p_files) as d
             where d.file is not null;
        end if;
    end loop;
end;
$$;

-- pytest's failures, in its short and its long form: a section each, with places and lines that begin with "E".
create or replace function runmoat_private.parse_pytest(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_found runmoat_private.diagnostic;
    v_test text;
    v_line text;
    v_match text[];
begin
    foreach v_line in array p_lines || '=== '::text loop
        if v_line ~ '^(_+ [^_ ].* _+$|=+ |-+ Captured|!!+ |During handling of|The above exception)' then
            if v_found.kind is not null then
                return next v_found;
            end if;
            v_found := null;
            v_test := case when v_line ~ '^[DT]' then v_test else substring(v_line from '^_+ (.*) _+$') end;
        elsif v_test is null then
            continue;
        elsif v_line like 'E %' then
            v_found := runmoat_private.locate(
                v_found, regexp_match(v_line, '^E +File "(.*)", line ([0-9]{1,9})'), p_files);
            v_match := coalesce(regexp_match(v_line, '^E +([\w.]*[A-Z][\w.]*): (.*)'),
                                regexp_match(v_line, '^E +([\w.]*(?:Error|Exception|Exit|Interrupt))$()'),
                                case when v_line ~ '^E +assert ' then array['AssertionError', ltrim(v_line, 'E ')] end,
                                case when v_line ~ '^E +fixture '
                                    then array['FixtureLookupError', ltrim(v_line, 'E ')] end);
            if v_found.kind is null and v_match is not null then
                v_found := ('pytest'::text, v_match[1], v_found.file, v_found.line,
                            concat_ws(': ', v_test, nullif(v_match[2], '')));
            end if;
        else
            v_found := runmoat_private.locate(v_found, regexp_match(v_line, '^([^:]+):([0-9]{1,9}):(?: |$)'), p_files);
        end if;
    end loop;
end;
$$;

create or replace function runmoat_private.python_hook_diagnostics(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language sql stable as $$
    select * from runmoat_private.parse_tracebacks(p_lines, p_files)
    union all
    select * from runmoat_private.parse_pytest(p_lines, p_files)
$$;
