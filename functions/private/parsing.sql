-- What the packs' parsers of diagnostics share. Output is hostile, so they get a bounded number of bounded lines, and
-- look at each once.

-- The first and the last 4000 lines that are not blank, within 1 MiB of either end, without colours.
create or replace function runmoat_private.lines_to_parse(p_text text)
returns text[] language plpgsql immutable as $$
declare
    v_ends text := case when octet_length(p_text) <= 2097152 then p_text
                        else left(p_text, 1048576) || e'\n' || right(p_text, 1048576) end;
    v_lines text[] := array_remove(string_to_array(v_ends, e'\n'), '');
    v_count int := cardinality(v_lines);
begin
    return array(select rtrim(regexp_replace(left(l, 600), '\x1b\[[0-9;]*[mK]', '', 'g'), e'\r')
                   from unnest(v_lines[:4000] || v_lines[greatest(4001, v_count - 3999):]) as l);
end;
$$;

create or replace function runmoat_private.percent_decode(p_text text)
returns text language sql stable
return runmoat_private.readable((
    select string_agg(case when m[1] ~ '^%[0-9A-F]{2}$' then decode(substr(m[1], 2), 'hex')
                           else runmoat_private.utf8(m[1]) end, '' order by n)
      from regexp_matches(p_text, '%[0-9A-F]{2}|[^%]+|%', 'g') with ordinality as t (m, n)));

-- A path as a tool printed it, as a path in the workspace. Null unless it is one of the run's own files.
create or replace function runmoat_private.own_file(p_path text, p_files jsonb)
returns text language plpgsql stable as $$
declare
    v_path text := p_path;
begin
    if v_path like 'file:///%' then
        v_path := runmoat_private.percent_decode(substr(v_path, 8));
    end if;
    v_path := regexp_replace(v_path, '^(/workspace/|/build/script/)?(\./)*', '');
    if v_path like '%/../%' then
        v_path := regexp_replace(v_path, '(^|/)[^/]+/\.\./', '\1', 'g');
    end if;
    return case when p_files ? v_path and v_path !~ '(^|/)node_modules/' then v_path end;
end;
$$;

-- Points a diagnostic at a place (path, line) if that is the user's own; with p_first, only if it has none yet.
create or replace function runmoat_private.locate(
    p_found runmoat_private.diagnostic, p_place text[], p_files jsonb, p_first boolean default false)
returns runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_found runmoat_private.diagnostic := p_found;
    v_file text;
begin
    if p_place is not null and not (p_first and p_found.file is not null) then
        v_file := runmoat_private.own_file(p_place[1], p_files);
    end if;
    if v_file is not null then
        v_found.file := v_file;
        v_found.line := p_place[2]::int;
    end if;
    return v_found;
end;
$$;

create or replace function runmoat_private.finding(p_tool text, p_kind text, p_message text)
returns runmoat_private.diagnostic language sql immutable
return (p_tool, p_kind, null, null, p_message)::runmoat_private.diagnostic;

-- "file:line:column: kind: message", which every linter here prints; pyflakes has no kind.
create or replace function runmoat_private.parse_lint(p_tool text, p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language sql stable as $$
    select d.*
      from unnest(p_lines) as l,
           regexp_match(l, '^([^:]+):([0-9]{1,9}):(?:[0-9]+:?)? '
                           '(?:(error|warning|note|style|performance|portability): )?(.*)') as m,
           coalesce(m[3], case when m[4] ~* 'syntax|indent|never closed|unterminated|unmatched|^expected'
                               then 'error' else 'warning' end) as kind,
           runmoat_private.locate(runmoat_private.finding(p_tool, kind, m[4]), m[1:2], p_files) as d
     where d.file is not null
$$;

-- Null if there are none. Case does not matter.
create or replace function runmoat_private.lines_matching(p_text text, p_pattern text)
returns text language sql immutable
return (select string_agg(btrim(line, e' \t\r'), e'\n') from string_to_table(p_text, e'\n') as line
         where line ~* p_pattern);
