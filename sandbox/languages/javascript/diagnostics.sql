-- The path and line in a frame of a Node stack, with or without its "at".
create or replace function runmoat_private.node_place(p_line text)
returns text[] language sql immutable
return regexp_match(p_line, '((?:file://)?/workspace/[^:]*):([0-9]{1,9})(?::[0-9]+)?\)?(?: \{)?''?$');

-- Errors with stacks: uncaught, printed, or under a failure in node:test's "spec" report. The place is the innermost
-- of the user's frames; failing that, the line that Node quoted above the error, or the test's own. For a syntax error
-- the quoted line comes first, since the frames are those of the file that imported it.
create or replace function runmoat_private.parse_node(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_found runmoat_private.diagnostic;
    v_quoted text[];
    v_stacked boolean := false;
    v_previous text := '';
    v_test text;
    v_line text;
    v_match text[];
begin
    foreach v_line in array p_lines || 'Node.js v'::text loop
        if v_line ~ '^ +at ' then
            v_found := runmoat_private.locate(v_found, runmoat_private.node_place(v_line), p_files, p_first => true);
            v_stacked := true;
            continue;
        end if;
        if v_stacked or v_line ~ '^(Node\.js v|\(Use `node --trace-uncaught| *[✖✔▶ℹ] )' then
            if v_found.kind is not null and (v_stacked or v_quoted is not null or v_test is not null) then
                v_found.tool := case when v_test is null then 'node' else 'node:test' end;
                v_found.message := concat_ws(': ', v_test, v_found.message);
                return next runmoat_private.locate(
                    v_found, v_quoted, p_files, p_first => v_found.kind <> 'SyntaxError' or v_test is not null);
                v_quoted := null;
                v_test := null;
            end if;
            v_found := null;
            v_stacked := false;
        end if;

        v_match := regexp_match(v_line, '^ *(?:\[cause\]: )?\[?([\w$]*(?:Error|Exception))(?: \[\w+\])?(?:: (.*))?$');
        if v_line ~ '^ *[✖✔▶ℹ] ' then
            -- A file that crashed is reported as a test that is named after it. Its error was printed before that.
            v_test := substring(v_line from '✖ (?!/workspace/)(.*) \([0-9.]+ms\)$');
            v_quoted := case when v_test is not null then v_quoted end;
        elsif v_line ~ '^(file://)?/workspace/|^test at ' then
            v_quoted := coalesce(
                regexp_match(v_line, '^test at ([^:]+):([0-9]{1,9})'), runmoat_private.node_place(v_line));
            v_found := null;
        elsif v_match is not null then
            v_found := runmoat_private.finding(null, v_match[1], coalesce(v_match[2], v_match[1]));
        elsif v_previous ~ '^ *\^+$' or (v_test is not null and v_found.kind is null and v_line ~ '^ +''') then
            v_found := runmoat_private.finding(null, 'uncaught', btrim(v_line));  -- what was thrown is no Error
        elsif v_found.message like '%:' and btrim(v_line) <> '' then
            v_found.message := left(v_found.message || ' ' || btrim(v_line), 600);
        end if;
        v_previous := v_line;
    end loop;
end;
$$;

-- node:test's TAP report, which it prints when a program runs its tests itself.
create or replace function runmoat_private.parse_node_tap(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_found runmoat_private.diagnostic;
    v_declared text[];
    v_previous text := '';
    v_line text;
begin
    foreach v_line in array p_lines loop
        v_line := btrim(v_line);
        if v_line ~ '^not ok [0-9]+ - ' and v_line !~ '# TODO' then
            v_found := runmoat_private.finding('node:test', 'failure', substring(v_line from ' - (.*)'));
        elsif v_found.tool is null or v_line = 'failureType: ''subtestsFailed''' then
            v_found := null;
        elsif v_line = '...' then
            return next runmoat_private.locate(v_found, v_declared, p_files, p_first => true);
            v_found := null;
        elsif v_line like 'location: %' then
            v_declared := runmoat_private.node_place(v_line);
        elsif v_line like 'error: ''%' or v_previous = 'error: |-' then
            v_found.message := left(v_found.message || ': '
                || coalesce(substring(v_line from '^error: ''(.*)''$'), v_line), 600);
        elsif v_line like 'name: ''%' then
            v_found.kind := btrim(substr(v_line, 7), '''');
        else
            v_found := runmoat_private.locate(v_found, runmoat_private.node_place(v_line), p_files, p_first => true);
        end if;
        v_previous := v_line;
    end loop;
end;
$$;

create or replace function runmoat_private.javascript_hook_diagnostics(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language sql stable as $$
    select * from runmoat_private.parse_node(p_lines, p_files)
    union all
    select * from runmoat_private.parse_node_tap(p_lines, p_files)
$$;
