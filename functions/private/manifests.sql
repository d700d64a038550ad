-- Manifests: files of a run that list its packages.
--
-- A language's "packages.manifest" is the pattern of an item of "packages" that names one, with the path in its first
-- or second group. Its hook "manifest" takes the file's text and path, and answers with a JSON object: "packages", a
-- list of specs; "includes", the paths of more manifests, from the file's own folder; or else "fault" and "hint".

-- Both null unless the item names a manifest. With no prefix it may be any language's, whatever the run's is.
create or replace function runmoat_private.find_manifest(
    p_language runmoat_private.languages, p_item text, out language text, out path text)
language sql stable as $$
    select l.name, coalesce(m[1], m[2])
      from runmoat_private.split_package(p_language, p_item) as o, runmoat_private.languages as l,
           regexp_match(case when length(o.rest) <= 1100 then o.rest end, l.definition #>> '{packages,manifest}') as m
     where m is not null and (not o.has_prefix or l.name = (o.language).name)
     order by l.name = (o.language).name desc, l.name limit 1
$$;

-- Resolves "." and "..", and takes a backslash for a slash. A path that leaves the workspace still does.
create or replace function runmoat_private.manifest_path(p_path text)
returns text language plpgsql immutable as $$
declare
    v_parts text[] := '{}'::text[];
    v_part text;
begin
    foreach v_part in array regexp_split_to_array(p_path, '[/\\]+') loop
        if v_part = '..' and v_parts[cardinality(v_parts)] not in ('..', '') then
            v_parts := trim_array(v_parts, 1);
        elsif v_part <> '.' then
            v_parts := v_parts || v_part;
        end if;
    end loop;
    return array_to_string(v_parts, '/');
end;
$$;

-- The qualified specs in a manifest, and in those that it includes. Each file is read once.
create or replace function runmoat_private.read_manifest(
    p_language text, p_path text, p_files runmoat_private.file[], p_given jsonb, out packages text[],
    out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_paths text[] := array[runmoat_private.manifest_path(p_path)];
    v_done int := 0;
    v_path text;
    v_file runmoat_private.file;
    v_read jsonb;
begin
    packages := '{}'::text[];
    while v_done < cardinality(v_paths) loop
        v_done := v_done + 1;
        v_path := v_paths[v_done];
        v_file := (select f from unnest(p_files) as f
                    where f.path = v_path and runmoat_private.file_type(f.attributes) = 'file'
                      and f.attributes -> 'left_out' is null);
        if v_file.path is null then
            v_read := '{"fault": "is not among the run''s files", "hint": "Pass it in files, as a plain file."}'::jsonb;
        elsif v_file.size > 256 * 1024 then
            v_read := '{"fault": "is above the limit of 256 KiB", "hint": "List only what the run needs."}'::jsonb;
        else
            v_read := runmoat_private.ask_hook(
                p_language, 'manifest', '{"fault": "cannot be read", "hint": "Name its packages instead."}'::jsonb,
                regexp_replace(ltrim(runmoat_private.source_text(runmoat_private.bytes_of(v_file, p_given)), U&'\FEFF'),
                               '\r\n?', e'\n', 'g'), v_path);
        end if;
        if jsonb_array_length(v_read -> 'includes') > 20 or cardinality(v_paths) > 20 then
            v_read := '{"fault": "goes past the limit of 20 files that include each other", "hint": "Join some."}'::jsonb;
        end if;
        if v_read ? 'fault' then
            refusal := runmoat_private.invalid(
                'bad_packages', format('the list of packages %s %s', runmoat_private.quoted(v_path), v_read ->> 'fault'),
                v_read ->> 'hint');
            return;
        end if;
        packages := packages || array(select p_language || ':' || jsonb_array_elements_text(v_read -> 'packages'));
        refusal := runmoat_private.check_package_count(cardinality(packages));
        exit when refusal.code is not null;
        v_paths := v_paths || array(
            select runmoat_private.manifest_path(case when i like '/%' then i else v_path || '/../' || i end)
              from jsonb_array_elements_text(v_read -> 'includes') as i
            except select unnest(v_paths) order by 1);
    end loop;
end;
$$;
