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
return case when p_tests ~ '(?n)^import\M' then concat(
                p_tests, case when p_tests !~ 'node:test'
                              then e'\n;(await import("node:test")).test("reached the end", () => {});\n' end)
            else concat(
                case when p_entry is not null
                     then format('Object.assign(globalThis, require(%s)); ', to_json('./' || p_entry)) end,
                e'globalThis.assert = require("node:assert");\n', p_tests,
                case when p_tests !~ 'node:test'
                     then e'\n;require("node:test")("reached the end", () => {});\n' end) end;
