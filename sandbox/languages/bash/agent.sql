-- What the agent needs to know of bash. docs/architecture.md describes these hooks.

-- A double-quoted string with a $ in it is kept, since it can hold the very thing that is checked. A test counts only
-- if it looks at something, and only in a script that can exit with a failure.
create or replace function runmoat_private.bash_hook_count_assertions(p_source text)
returns int language sql immutable
return (select count(*)::int
          from regexp_replace(regexp_replace(p_source, $r$(?<![^\s;])#[^\n]*|(')[^']*'|(")[^"$]*"|("[^"]*\$[^"]*")$r$,
                                             '\1\1\2\2\3', 'g'), $r$''|``$r$, '""', 'g') as code,
               runmoat_private.find_assertions(
                   code, '(?n)^\s*()((?:assert|check|expect)\w*[ \t]+[^(\s].*|'
                         '(?:if\s+)?!?\s*(?:\[|\(\(|test\s|diff\s|cmp\s|grep\s).*)') as a
         where code ~ '\m(exit|return)\s+([1-9]|"?\$)|\mset\s+-\w*e|@test' and a.claim ~ '\$|\(\(|\m(diff|cmp|grep)\M');

create or replace function runmoat_private.bash_hook_tests_file(p_tests text, p_entry text)
returns text language sql stable
return case when p_tests ~ '@test' then p_tests
            else concat(e'@test "tests" {\n', 'source ''./' || replace(p_entry, '''', '''\''''') || e'''\n',
                        p_tests, e'\n}\n') end;

-- All of the file that bats runs before every test file, and the skips in a file that guard.sh allows to have them.
create or replace function runmoat_private.bash_hook_test_controls(p_path text, p_text text)
returns text language sql immutable
return case when p_path ~ '(^|/)setup_suite\.bash$' then p_text
            when p_path ~ '(^|/)(tests?/|test_helper(/|\.bash$)|node_modules/|bats-\w+/)|\.bats$'
            then runmoat_private.lines_matching(p_text, '\mskip\M|bats:focus') end;
