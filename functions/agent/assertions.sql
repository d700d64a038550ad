-- Whether a model's program contains real assertions. This only reads the text, so it catches a careless model and not
-- one that sets out to cheat. Each pack counts its own language's assertions, in its agent.sql, with these helpers.

-- Takes out comments and the text of strings. p_pattern matches both. For a string it captures the opening quote, in
-- one of its first four groups, and the string becomes "".
create or replace function runmoat_private.without_comments_and_strings(p_source text, p_pattern text)
returns text language sql immutable
return regexp_replace(regexp_replace(p_source, p_pattern, '\1\1\2\2\3\3\4\4', 'g'), $r$''|``$r$, '""', 'g');

-- The same, for the languages whose comments and strings are like C's.
create or replace function runmoat_private.bare_c_like_code(p_source text)
returns text language sql immutable
return runmoat_private.without_comments_and_strings(
    p_source, $r$//[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/|R(")\((?:[^)]|\)+[^)"])*\)+"|(")(?:[^"\\\n]|\\.)*"|$r$
              || $r$(')(?:[^'\\\n]|\\.)*'|(`)(?:[^`\\]|\\.)*`$r$);

-- Null if there are none. Case does not matter.
create or replace function runmoat_private.lines_matching(p_text text, p_pattern text)
returns text language sql immutable
return (select string_agg(btrim(line, e' \t\r'), e'\n') from string_to_table(p_text, e'\n') as line
         where line ~* p_pattern);

-- The functions whose names appear nowhere else. p_pattern captures a function's whole text, and then its name.
create or replace function runmoat_private.uncalled_functions(p_code text, p_pattern text)
returns table (name text, body text) language sql immutable as $$
    with words as materialized (
        select w[1] as word from regexp_matches(p_code, '\w+', 'g') as w group by 1 having count(*) = 1)
    select m[2], m[1] from regexp_matches(e'\n' || p_code || e'\n', p_pattern, 'g') as m
     where m[2] in (select word from words)
$$;

-- The code without those functions, but for any whose name is like p_kept.
create or replace function runmoat_private.without_uncalled(p_code text, p_pattern text, p_kept text default '')
returns text language plpgsql immutable as $$
declare
    v_code text := p_code;
    v_body text;
begin
    for v_body in
        select f.body from runmoat_private.uncalled_functions(p_code, p_pattern) as f
         where f.name not like p_kept limit 200
    loop
        v_code := replace(v_code, v_body, '');
    end loop;
    return v_code;
end;
$$;

-- p_pattern captures an assertion's keyword, and then what it claims. A statement's continuation lines are joined
-- first.
create or replace function runmoat_private.find_assertions(p_code text, p_pattern text)
returns table (keyword text, claim text) language sql immutable as $$
    select m[1], left(m[2], 500)
      from regexp_matches(regexp_replace(p_code, '([(,\[\\])\s*\n\s*', '\1', 'g'), p_pattern, 'g') as m
$$;

-- A claim that holds whatever the program does: it names nothing, compares a thing with itself, or has an "or true".
create or replace function runmoat_private.is_vacuous(p_claim text)
returns boolean language sql immutable
return regexp_replace(p_claim, '\m(true|false|none|null|not|and|or|is|in|\d\w*|[frb](?="))\M', '', 'gi')
           !~ '[[:alpha:]_]'
    or p_claim ~* '^[\s(]*(true|1)\s*(\|\||or\M)|(\|\||\mor)\s*(true|1)[\s)]*(,|;|$)'
    or p_claim ~* '^[\s(]*true\s*,\s*f?""|^\s+true\s*,'
    or regexp_replace(p_claim, '\s', '', 'g') ~ '^\(?([\w.]+)(?:===?|,)\1\)?(,f?""\)?)?;?$';

create or replace function runmoat_private.count_assertions(p_language text, p_source text)
returns int language sql stable
return runmoat_private.ask_hook(p_language, 'count_assertions', 0, replace(p_source, e'\r', ''));
