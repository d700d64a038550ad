-- What the agent needs to know of JavaScript. docs/architecture.md describes these hooks.

-- A program that neither loads an assertion library nor throws has none, whatever its functions are called.
create or replace function runmoat_private.javascript_hook_count_assertions(p_source text)
returns int language sql immutable
return (select count(*)::int
          from runmoat_private.bare_c_like_code(p_source) as code,
               runmoat_private.find_assertions(
                   runmoat_private.without_uncalled(
                       code, '\n((?:async )?function (\w+)[^\n]*\{[ \t]*(?:\n(?:[ \t][^\n]*)?)*\n\})'),
                   '((?<![.\w])(?<!function )(?:t\.)?assert\w*(?:\.\w+)*|'
                   '(?<![.\w])(?:deepS|s)trictEqual|(?<![.\w])deepEqual)\s*(\([^\n;]*)') as a
         where (p_source ~ $r$['"](node:)?(assert|test)(/strict)?['"]$r$ or code ~ '\mthrow\M')
           and not runmoat_private.is_vacuous(a.claim));

create or replace function runmoat_private.javascript_hook_tests_file(p_tests text, p_entry text)
returns text language sql stable
return case when p_tests ~ '(?n)^import\M' then p_tests
            else concat(
                case when p_entry is not null
                     then format('Object.assign(globalThis, require(%s)); ', to_json('./' || p_entry)) end,
                e'globalThis.assert = require("node:assert");\n', p_tests) end;

-- The skips and exits in a file that guard.cjs allows to have them.
create or replace function runmoat_private.javascript_hook_test_controls(p_path text, p_text text)
returns text language sql immutable
return case when p_path ~ '(^|/)((tests?|node_modules)/.*|tests?|test[-_][^/]*|[^/]+[-_.](test|spec))\.[cm]?js$'
            then runmoat_private.lines_matching(p_text, '\.(skip|todo|exit)\M') end;
