-- Taking a program out of what a model said.

-- A reply without the model's <think> block. Some servers leave out the opening tag. If the block is never closed,
-- nothing is left.
create or replace function runmoat_private.without_thinking(p_reply text)
returns text language sql immutable
return regexp_replace(regexp_replace(replace(p_reply, e'\r\n', e'\n'),
                                     '^\s*<think(ing)?>.*</think(ing)?>|^(.*\n)?</think(ing)?>', ''),
                      '^\s*<think(ing)?>.*', '');

-- A reply's Markdown code blocks. heading is the last non-blank line before the block. For a block that is never
-- closed, the code is null.
create or replace function runmoat_private.fenced_blocks(p_text text)
returns table (heading text, tag text, code text) language plpgsql immutable as $$
declare
    v_line text;
    v_fence text[];
    v_lines text[];
begin
    foreach v_line in array string_to_array(p_text, e'\n') loop
        if v_fence is null then
            v_fence := regexp_match(v_line, '^( *)(`{3,}|~{3,})\s*([^\s`]*)[^`]*$');
            heading := case when v_fence is null and v_line ~ '\S' then v_line else heading end;
            v_lines := '{}'::text[];
        elsif starts_with(btrim(v_line), v_fence[2]) and btrim(v_line, e' \t`~') = ''
              and length(v_line) - length(ltrim(v_line)) < length(v_fence[1]) + 4 then
            tag := lower(v_fence[3]);
            code := array_to_string(v_lines, e'\n') || e'\n';
            return next;
            v_fence := null;
            heading := null;
        else
            v_lines := v_lines || case when starts_with(v_line, v_fence[1])
                                       then substr(v_line, length(v_fence[1]) + 1) else v_line end;
        end if;
    end loop;
    if v_fence is not null then
        code := null;
        return next;
    end if;
end;
$$;

-- The files that a reply gives, by path: {} if it has no code, and null if it stops inside a block. A block belongs to
-- the file that its heading names. Of the others, the entry point is the last that is not a mere fragment.
create or replace function runmoat_private.files_in_reply(p_reply text, p_language text, p_entry text, p_known jsonb)
returns jsonb language plpgsql stable as $$
declare
    v_text constant text := runmoat_private.without_thinking(p_reply);
    v_files jsonb;
    v_whole boolean;
begin
    with blocks as materialized (
        select b.code, b.ordinality as place, b.tag,
               (runmoat_private.find_language(b.tag)).name = p_language as in_language,
               runmoat_private.plain_path(coalesce(
                   substring(b.heading from '(?i)^[\s#*]*file(?:name)?:[\s*`]*([^*`]*[^\s*`:])[\s*`:]*$'),
                   (select h from btrim(b.heading, ' #*`:') as h where p_known ? h))) as path
          from runmoat_private.fenced_blocks(v_text) with ordinality as b),
    unnamed as (
        select b.code, b.place, max(length(b.code)) over () as longest from blocks as b
         where b.path is null and b.code ~ '\S'
           and (b.in_language or (b.tag = '' and not exists (select from blocks as o
                                                              where o.in_language or o.path is not null))))
    select coalesce((select jsonb_build_object(p_entry, u.code) from unnamed as u
                      where 2 * length(u.code) >= u.longest order by u.place desc limit 1), '{}')
           || coalesce(jsonb_object_agg(b.path, b.code order by b.place) filter (where b.path is not null), '{}'),
           bool_and(b.code is not null)
      into v_files, v_whole from blocks as b;
    if v_whole is null and v_text ~ ('^\s*(#!|#include|//|/\*|"""|# |(import|from|def|class|const|let|var|function|'
                                     'using|int|set|echo|assert)\M|\w+ = |[\w.]+\(|[''"]use strict)') then
        return jsonb_build_object(p_entry, btrim(v_text, e' \n') || e'\n');
    end if;
    return case when v_whole is not false then v_files end;
end;
$$;

-- The packages that a reply asks for in a line "Packages: a, b", or null.
create or replace function runmoat_private.packages_in_reply(p_reply text)
returns jsonb language sql stable
return (select to_jsonb(array(select p from regexp_split_to_table(m[1], '[\s,`*]+') as p
                               where p !~* '^(none\.?)?$' limit 50))
          from regexp_match(runmoat_private.without_thinking(p_reply), '(?n)^\**Packages:(.*)$') as m
         where m is not null);
