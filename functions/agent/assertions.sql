-- Whether a program checks itself. This reads text, so it catches a careless model and not a cunning one.

-- Comments go, and each string becomes "". In bash a double-quoted string can hold the very thing that is checked.
create or replace function runmoat_private.bare_code(p_language text, p_source text)
returns text language sql immutable
return regexp_replace(regexp_replace(
    p_source,
    case p_language
        when 'python' then $r$#[^\n]*|(")""(?:"{0,2}(?:[^"\\]|\\.))*"""|(')''(?:'{0,2}(?:[^'\\]|\\.))*'''|$r$
                           || $r$(")(?:[^"\\\n]|\\.)*"|(')(?:[^'\\\n]|\\.)*'$r$
        when 'bash' then $r$(?<![^\s;])#[^\n]*|(')[^']*'|(")[^"$]*"|("[^"]*\$[^"]*")()$r$
        else $r$//[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/|R(")\((?:[^)]|\)+[^)"])*\)+"|(")(?:[^"\\\n]|\\.)*"|$r$
             || $r$(')(?:[^'\\\n]|\\.)*'|(`)(?:[^`\\]|\\.)*`$r$
    end, case when p_language = 'bash' then '\1\1\2\2\3' else '\1\1\2\2\3\3\4\4' end, 'g'),
    $r$''|``$r$, '""', 'g');

-- The functions at the top level whose names appear nowhere else, with their text.
create or replace function runmoat_private.uncalled_functions(p_language text, p_code text)
returns table (name text, body text) language sql immutable as $$
    with words as materialized (
        select w[1] as word from regexp_matches(p_code, '\w+', 'g') as w group by 1 having count(*) = 1)
    select m[2], m[1]
      from regexp_matches(e'\n' || p_code || e'\n', case p_language
               when 'python' then '\n((?:async )?def (\w+)[^\n]*(?:\n(?:[ \t)][^\n]*)?(?=\n))*)'
               when 'javascript' then '\n((?:async )?function (\w+)[^\n]*\{[ \t]*(?:\n(?:[ \t][^\n]*)?)*\n\})'
           end, 'g') as m
     where m[2] in (select word from words)
$$;

-- Tests that the program leaves to a runner. For C++, mode "test" also counts the assertions that really ran.
create or replace function runmoat_private.needs_test_runner(p_language text, p_source text)
returns boolean language sql immutable
return p_language = 'cpp' or (p_language = 'python' and (
    select (c ~ 'TestCase\)' and c !~ '\mmain\(')
           or exists (select from runmoat_private.uncalled_functions(p_language, c) as f where f.name like 'test%')
      from runmoat_private.bare_code(p_language, p_source) as c));

-- One that holds whatever the program does: it names nothing, compares a thing with itself, or has a way out.
create or replace function runmoat_private.is_vacuous(p_language text, p_claim text)
returns boolean language sql immutable
return case when p_language = 'bash' then p_claim !~ '\$|\(\(|\m(diff|cmp|grep)\M'
            else regexp_replace(p_claim, '\m(true|false|none|null|not|and|or|is|in|\d\w*|[frb](?="))\M', '', 'gi')
                     !~ '[[:alpha:]_]'
              or p_claim ~* '^[\s(]*(true|1)\s*(\|\||or\M)|(\|\||\mor)\s*(true|1)[\s)]*(,|;|$)'
              or p_claim ~* '^[\s(]*true\s*,\s*f?""|^\s+true\s*,'
              or regexp_replace(p_claim, '\s', '', 'g') ~ '^\(?([\w.]+)(?:===?|,)\1\)?(,f?""\)?)?;?$' end;

create or replace function runmoat_private.count_assertions(p_language text, p_source text)
returns int language plpgsql immutable as $$
declare
    v_code text := runmoat_private.bare_code(p_language, replace(p_source, e'\r', ''));
    v_function record;
begin
    if (case p_language
            when 'cpp' then v_code ~ '#\s*define\s+(NDEBUG|assert)\M'
            when 'javascript' then p_source !~ $r$['"](node:)?(assert|test)(/strict)?['"]$r$ and v_code !~ '\mthrow\M'
            when 'bash' then v_code !~ '\m(exit|return)\s+([1-9]|"?\$)|\mset\s+-\w*e|@test'
        end) then
        return 0;
    end if;
    for v_function in
        select f.body from runmoat_private.uncalled_functions(p_language, v_code) as f
         where not (p_language = 'python' and f.name like 'test%') limit 200
    loop
        v_code := replace(v_code, v_function.body, '');
    end loop;
    return (select count(*)::int
              from regexp_matches(regexp_replace(v_code, '([(,\[\\])\s*\n\s*', '\1', 'g'), case p_language
                       when 'python' then '((?<![.\w])assert\M|\.assert\w+(?=\()|pytest\.raises)([^\n;]*)'
                       when 'javascript' then '((?<![.\w])(?<!function )(?:t\.)?assert\w*(?:\.\w+)*|'
                                              '(?<![.\w])(?:deepS|s)trictEqual|(?<![.\w])deepEqual)\s*(\([^\n;]*)'
                       when 'bash' then '(?n)^\s*()((?:assert|check|expect)\w*[ \t]+[^(\s].*|'
                                        '(?:if\s+)?!?\s*(?:\[|\(\(|test\s|diff\s|cmp\s|grep\s).*)'
                       else '(\massert|\m(?:ASSERT|EXPECT)_\w+)\s*(\([^\n;]*)'
                   end, 'g') as m
             where not runmoat_private.is_vacuous(p_language, left(m[2], 500))
               -- In Python, brackets round a claim and its message make a tuple, which is true.
               and not (p_language = 'python' and m[1] = 'assert'
                        and m[2] ~ '^\s*\((?:[^()]|\([^()]*\))*,\s*f?""\s*\)\s*$'));
end;
$$;
