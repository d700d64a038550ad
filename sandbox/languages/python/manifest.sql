-- Reads a requirements file as pip does, but takes no option other than -r.
create or replace function runmoat_private.python_hook_manifest(p_text text, p_path text)
returns jsonb language plpgsql stable as $$
declare
    -- A line that is only a comment is not continued by a backslash at its end.
    v_joined constant text := replace(regexp_replace(p_text || e'\n', '^[ \t]*#.*$', '', 'gn'), e'\\\n', '');
    v_packages text[] := '{}'::text[];
    v_includes text[] := '{}'::text[];
    v_line text;
    v_included text;
begin
    if p_path ~ '\.toml$' then
        return '{"fault": "is not a requirements file", "hint": "Name its dependencies, or export them to requirements.txt."}'::jsonb;
    end if;
    for v_line in
        select l from string_to_table(translate(v_joined, e'\t', ' '), e'\n') as t,
                      btrim(regexp_replace(t, '(^| )#.*', '')) as l
         where l <> ''
    loop
        v_included := btrim(substring(v_line from '^(?:-r|--requirement[ =]) *([^:]+)$'), '"''');
        if v_included is not null then
            v_includes := v_includes || v_included;
        elsif v_line ~ '(^| )--(hash|require-hashes)' then
            return jsonb_build_object(
                'fault', 'has --hash, which would not be checked',
                'hint', 'Export it without hashes. The hash of each package that is installed is recorded with the run.');
        elsif v_line ~ '^-' and v_line !~ '^--(prefer-binary|only-binary[ =]+:all:)$' then
            return jsonb_build_object(
                'fault', 'has the option ' || runmoat_private.quoted(substring(v_line from '^(--[-a-z]*|-.?)')),
                'hint', 'Only -r is taken. Packages come from the worker''s registry, and a project needs no -e to import itself.');
        elsif v_line !~ '^-' then
            v_packages := v_packages || v_line;
        end if;
    end loop;
    return jsonb_build_object('packages', v_packages, 'includes', v_includes);
end;
$$;
