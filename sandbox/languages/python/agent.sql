-- What the agent needs to know of Python. docs/architecture.md describes these hooks.

create or replace function runmoat_private.python_bare_code(p_source text)
returns text language sql immutable
return runmoat_private.without_comments_and_strings(
    p_source, $r$#[^\n]*|(")""(?:"{0,2}(?:[^"\\]|\\.))*"""|(')''(?:'{0,2}(?:[^'\\]|\\.))*'''|$r$
              || $r$(")(?:[^"\\\n]|\\.)*"|(')(?:[^'\\\n]|\\.)*'$r$);

-- Matches a function at the top level, and captures its text and its name.
create or replace function runmoat_private.python_function_pattern()
returns text language sql immutable
return '\n((?:async )?def (\w+)[^\n]*(?:\n(?:[ \t)][^\n]*)?(?=\n))*)';

create or replace function runmoat_private.python_hook_count_assertions(p_source text)
returns int language sql immutable
return (select count(*)::int
          from runmoat_private.find_assertions(
                   runmoat_private.without_uncalled(runmoat_private.python_bare_code(p_source),
                                                    runmoat_private.python_function_pattern(), 'test%'),
                   '((?<![.\w])assert\M|\.assert\w+(?=\()|pytest\.raises)([^\n;]*)') as a
         where not runmoat_private.is_vacuous(a.claim)
           -- Brackets round a claim and its message make a tuple, which is always true.
           and not (a.keyword = 'assert' and a.claim ~ '^\s*\((?:[^()]|\([^()]*\))*,\s*f?""\s*\)\s*$'));

create or replace function runmoat_private.python_hook_needs_test_runner(p_source text)
returns boolean language sql immutable
return (select (c ~ 'TestCase\)' and c !~ '\mmain\(')
               or exists (select from runmoat_private.uncalled_functions(c, runmoat_private.python_function_pattern())
                                      as f where f.name like 'test%')
          from runmoat_private.python_bare_code(p_source) as c);

create or replace function runmoat_private.python_hook_tests_file(p_tests text, p_entry text)
returns text language sql stable
return (select concat(
            case when module ~ '^[\w.]+$' and p_tests !~ ('(?n)^\s*(from|import)\s+(__future__|' || module || ')\M')
                 then format(e'from %s import *\n', module) end,
            p_tests, case when p_tests !~ '\mdef test' then e'\n\n\ndef test_reached_the_end():\n    pass\n' end)
          from replace(regexp_replace(p_entry, '\.\w+$', ''), '/', '.') as module);

-- A project's pytest configuration must not leave out the tests that a model has put in the entry point.
create or replace function runmoat_private.python_hook_test_args(p_entry text)
returns text[] language sql immutable
return array['--must-run=' || p_entry];

-- All of a conftest.py or a pytest.ini, pytest's sections of a shared configuration file, and the skips in a file that
-- runmoat_skips.py allows to have them.
create or replace function runmoat_private.python_hook_test_controls(p_path text, p_text text)
returns text language sql immutable
return case
    when p_path ~ '(^|/)(conftest\.py|\.?pytest\.(ini|toml))$' then p_text
    when p_path ~ '(^|/)(pyproject\.toml|tox\.ini|setup\.cfg)$' then (
        select string_agg(btrim(section, e' \t\r\n'), e'\n')
          from regexp_split_to_table(p_text, '\n(?=[ \t]*\[[\w"'' .:-]+\][ \t\r]*(#|\n))') as section
         where section ~ '^\s*\[[^]\n]*pytest|ini_options')
    when p_path ~ '(^|/)(tests?/.*|test_[^/]*|[^/]*_test|tests)\.py$'
        then runmoat_private.lines_matching(p_text, '\m(importorskip|skip(if|unless|test)?|xfail|pytest_plugins)\M')
    end;
