-- g++ and the linker. An error inside a library's header is placed where the user's code last led to it.
create or replace function runmoat_private.parse_compiler(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_context runmoat_private.diagnostic;
    v_fresh boolean := false;  -- v_context is of the instantiation that is being explained
    v_line text;
    v_match text[];
begin
    foreach v_line in array p_lines loop
        continue when v_line ~ '^ +[0-9]* \||^collect2: |: runtime error: ';
        v_match := regexp_match(v_line, '^([^:]+):([0-9]{1,9})(?::[0-9]+)?: (?:fatal )?(error|warning): (.*)');
        if v_line ~ ': (undefined reference to|multiple definition of|cannot find -l)' then
            return next runmoat_private.locate(
                runmoat_private.finding(
                    'ld', 'error', substring(v_line from ': ((?:undefined ref|multiple def|cannot find)[^;]*)')),
                regexp_match(v_line, '^(?:/usr/bin/ld[.a-z]*: )?(?:/build/[^:]*:)?([^:]+):(?:([0-9]{1,9}):|function )'),
                    p_files);
        elsif v_match is not null then
            return next runmoat_private.locate(
                ('g++', v_match[3], v_context.file, v_context.line, v_match[4])::runmoat_private.diagnostic,
                v_match[1:2], p_files);
            v_fresh := false;
        elsif v_line ~ ':[0-9]+:   (recursively )?(required|in .constexpr. expansion)|inlined from' then
            v_match := coalesce(regexp_match(v_line, '^([^:]+):([0-9]{1,9}):[0-9]+:   '),
                                regexp_match(v_line, ' at ([^:]+):([0-9]{1,9}):[0-9]+[,:]$'));
            v_context := runmoat_private.locate(v_context, v_match, p_files, p_first => v_fresh);
            v_fresh := v_fresh or runmoat_private.own_file(v_match[1], p_files) is not null;
        elsif v_context.file is null then
            v_context := runmoat_private.locate(
                v_context, regexp_match(v_line, '^(?:In file included| +) from ([^:]+):([0-9]{1,9})'), p_files);
        end if;
    end loop;
end;
$$;

-- A running program's failures: the sanitizers, assert, an uncaught exception, and GoogleTest.
create or replace function runmoat_private.parse_cpp_runtime(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_found runmoat_private.diagnostic;
    v_next runmoat_private.diagnostic;
    v_line text;
    v_match text[];
begin
    foreach v_line in array p_lines || '[ end ]'::text loop
        v_next := null;
        if v_line like '%ERROR: AddressSanitizer: %' then
            v_match := regexp_match(v_line, 'AddressSanitizer: ((?:attempting )?([-\w]*).*)');
            v_next := runmoat_private.finding(
                'asan', v_match[2], regexp_replace(v_match[1], '( on (unknown )?(address )?|: )0x.*', ''));
        elsif v_line like '%: runtime error: %' then
            v_match := regexp_match(v_line, '^([^:]+):([0-9]{1,9}):[0-9]+: ');
            v_next := runmoat_private.locate(
                runmoat_private.finding('ubsan', 'undefined-behavior', substring(v_line from ': runtime error: (.*)')),
                    v_match, p_files);
        elsif v_line like '%: Assertion _%_ failed.' then
            v_next := runmoat_private.locate(
                runmoat_private.finding('assert', 'assertion', substring(v_line from ': (Assertion .*)')),
                regexp_match(v_line, 'main: ([^:]+):([0-9]{1,9}): '), p_files);
        elsif v_line like '%terminate called after throwing%' then
            v_next := runmoat_private.finding(
                'libstdc++', coalesce(substring(v_line from '''(.*)'''), 'exception'), 'uncaught exception');
        elsif v_line ~ '^(unknown file|[^:]+:[0-9]+): Failure$' then
            v_next := runmoat_private.locate(runmoat_private.finding('googletest', 'failure', null),
                                             regexp_match(v_line, '^([^:]+):([0-9]{1,9}):'), p_files);
        elsif v_line ~ '^ +#[0-9]+ ' then
            v_found := runmoat_private.locate(
                v_found, regexp_match(v_line, ' (/workspace/[^:]+):([0-9]{1,9})(?::[0-9]+)?$'), p_files,
                    p_first => true);
            continue;
        elsif v_line !~ '^(\[[ =-]|SUMMARY: |(freed|previously allocated|allocated) by )' then
            if v_found.tool = 'googletest' or (v_found.tool = 'asan' and v_line ~ '^(READ|WRITE) of size')
               or (v_found.tool = 'libstdc++' and v_line like '  what():%') then
                v_found.message := left(concat_ws(case when v_found.tool = 'googletest' then ' ' else ': ' end,
                    v_found.message, btrim(regexp_replace(v_line, ' at 0x.*|^  what\(\):', ''))), 600);
            end if;
            continue;
        end if;
        if v_found.tool is not null then
            return next v_found;
        end if;
        v_found := v_next;
    end loop;
end;
$$;

create or replace function runmoat_private.cpp_hook_diagnostics(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language sql stable as $$
    select * from runmoat_private.parse_compiler(p_lines, p_files)
    union all
    select * from runmoat_private.parse_cpp_runtime(p_lines, p_files)
$$;
