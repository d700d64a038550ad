-- The files that an execution starts with and leaves behind.

create or replace function runmoat_private.input_files(p_execution_id uuid)
returns setof runmoat_private.file language sql stable as $$
    select f.path collate "default", f.content, f.executable
      from runmoat_private.files as f where f.execution_id = p_execution_id
    union all
    select j.entry, runmoat_private.utf8(j.source), false
      from runmoat_private.jobs as j
     where j.execution_id = p_execution_id and j.entry is not null
       and not exists (select from runmoat_private.files as f
                        where f.execution_id = p_execution_id and f.path = j.entry)
$$;

create or replace function runmoat_private.final_files(p_execution_id uuid)
returns setof runmoat_private.file language sql stable as $$
    select i.* from runmoat_private.input_files(p_execution_id) as i
     where not exists (select from runmoat_private.changes as c
                        where c.execution_id = p_execution_id and c.path = i.path)
    union all
    select c.path collate "default", c.content, c.executable
      from runmoat_private.changes as c where c.execution_id = p_execution_id and c.content is not null
$$;

create or replace function runmoat_private.plain_path(p_path text)
returns text language sql immutable
return regexp_replace(p_path, '^(\./)+', '');

create or replace function runmoat_private.check_path(p_path text)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_problem text := case
        when octet_length(p_path) > 1024 then 'is longer than 1024 bytes'
        when p_path ~ '^/|(^|/)\.\.(/|$)' then 'leaves the workspace'
        when p_path ~ '(^|/)\.?(/|$)' then 'has an empty or "." part'
        when p_path ~ '[\u0001-\u001f\u007f-\u009f]' then 'has a control character'
        when cardinality(string_to_array(p_path, '/')) > 32 then 'is more than 32 levels deep'
        when exists (select from string_to_table(p_path, '/') as part where octet_length(part) > 255)
            then 'has a name longer than 255 bytes'
    end;
begin
    return case when v_problem is not null then
        runmoat_private.invalid(
            'bad_path', format('the path %s %s', runmoat_private.quoted(p_path), v_problem),
            'Use a relative path, such as "data/input.csv".')
    end;
end;
$$;

-- One value of the files argument as bytes. Null if it is not of a known form.
create or replace function runmoat_private.file_content(p_value jsonb)
returns bytea language plpgsql stable as $$
begin
    if jsonb_typeof(p_value) = 'string' then
        return runmoat_private.utf8(p_value #>> '{}');
    elsif jsonb_typeof(p_value) <> 'object' or jsonb_typeof(p_value -> 'executable') <> 'boolean' then
        return null;
    elsif jsonb_typeof(p_value -> 'text') = 'string' and p_value - array['text', 'executable'] = '{}' then
        return runmoat_private.utf8(p_value ->> 'text');
    elsif jsonb_typeof(p_value -> 'base64') = 'string' and p_value - array['base64', 'executable'] = '{}' then
        return decode(p_value ->> 'base64', 'base64');
    end if;
    return null;
exception when invalid_parameter_value then
    return null;
end;
$$;

-- Reads the files argument. A null value, which removes an inherited file, comes back with no content.
create or replace function runmoat_private.given_files(
    p_files jsonb, p_rules jsonb, out files runmoat_private.file[], out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_item record;
    v_file runmoat_private.file;
begin
    files := '{}'::runmoat_private.file[];
    if jsonb_typeof(p_files) <> 'object' then
        refusal := runmoat_private.invalid(
            'bad_files', 'files must be a JSON object', 'For example: {"util.py": "x = 1"}.');
        return;
    end if;
    refusal := runmoat_private.over_limit('the number of files', (select count(*) from jsonb_object_keys(p_files)),
                                          'files_count', p_rules);
    for v_item in select key, value from jsonb_each(p_files) where refusal.code is null loop
        v_file := (runmoat_private.plain_path(v_item.key), runmoat_private.file_content(v_item.value),
                   coalesce(v_item.value -> 'executable' = 'true', false));
        refusal := runmoat_private.check_path(v_file.path);
        if refusal.code is null and v_file.content is null and v_item.value <> 'null' then
            refusal := runmoat_private.invalid(
                'bad_files', format('the file %s is neither text nor valid base64', runmoat_private.quoted(v_item.key)),
                'Give a string, {"text": ...} or {"base64": ...}; the last two may add "executable": true.');
        end if;
        exit when refusal.code is not null;
        files := files || v_file;
    end loop;
end;
$$;

-- Checks that these files can be written together, whatever their origin.
create or replace function runmoat_private.check_workspace(p_files runmoat_private.file[], p_rules jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_path text;
begin
    select min(p.path) into v_path from (
        select path from unnest(p_files) group by path having count(*) > 1
        union all
        (select path from unnest(p_files)
         intersect
         select array_to_string(parts[:n], '/')
           from unnest(p_files), string_to_array(path, '/') as parts, generate_series(1, cardinality(parts) - 1) as n)
    ) as p;
    if v_path is not null then
        return runmoat_private.invalid(
            'bad_path', format('the path %s is given twice', runmoat_private.quoted(v_path)),
            'A path names one file, or one folder.');
    end if;
    return (select runmoat_private.over_limit('the space that the files take, in MiB,',
                                              ceil(sum(ceil(length(content) / 4096.0)) / 256), 'workspace_mb', p_rules)
              from unnest(p_files));
end;
$$;

-- Puts together the inherited and the given files, without the one that the source takes the place of.
create or replace function runmoat_private.gather_files(
    p_principal_id uuid, p_request runmoat_private.request, p_entry text, p_rules jsonb,
    out files runmoat_private.file[], out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_given record := runmoat_private.given_files(p_request.files, p_rules);
    v_earlier runmoat_private.runs;
    v_source runmoat_private.file := (p_entry, runmoat_private.utf8(p_request.source), false);
begin
    select r.* into v_earlier from runmoat_private.runs as r
     where r.id = p_request.files_from and r.principal_id = p_principal_id;
    refusal := coalesce(v_given.refusal, case
        when p_request.files_from is not null and (v_earlier.execution_id is null or v_earlier.salt is null)
            then runmoat_private.invalid(
                'bad_files_from', format('files_from: you have no run with id %s that has files', p_request.files_from),
                'Name one of your own runs.')
        when v_earlier.status in ('queued', 'running') then runmoat_private.invalid(
            'not_finished', format('files_from: run %s has not finished', p_request.files_from),
            'Call runmoat.wait on it first.')
        when exists (select from unnest(v_given.files) as g where g.path = p_entry and g.content <> v_source.content)
            then runmoat_private.invalid(
                'bad_files', format('source and files give different contents for %s', runmoat_private.quoted(p_entry)),
                'Pass null as the source, or choose another entry.')
    end);
    if refusal.code is not null then
        return;
    end if;

    files := array(
        select g from unnest(v_given.files) as g where g.content is not null
        union all
        select f from runmoat_private.final_files(v_earlier.execution_id) as f
         where f.path not in (select path from unnest(v_given.files))
           and (v_source.content is null or f.path <> p_entry));
    select coalesce(
               runmoat_private.over_limit('the number of files', count(*), 'files_count', p_rules),
               runmoat_private.over_limit('the files'' size in bytes', sum(length(content)), 'files_bytes', p_rules),
               runmoat_private.check_workspace(
                   case when v_source.content is null or bool_or(path = p_entry) then files else files || v_source end,
                   p_rules)) as first
      into v_given from unnest(files);
    refusal := v_given.first;
end;
$$;
