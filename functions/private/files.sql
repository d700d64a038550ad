-- The files of a request: reading them, adding those that it inherits, and checking them.
--
-- PostgreSQL copies a value whenever it is assigned, or passed on inside a row or an array, and a copy of many
-- megabytes is slow. So the argument "files" is passed by itself, as p_given, and a large file stays in it until it is
-- stored.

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

-- The bytes of a file that given_files has accepted, or that is inherited.
create or replace function runmoat_private.bytes_of(p_file runmoat_private.file, p_given jsonb)
returns bytea language sql stable
return coalesce(p_file.content, runmoat_private.blob_bytes(p_file.blob_id),
                decode(p_given #>> array[p_file.given_as, 'base64'], 'base64'),
                runmoat_private.utf8(coalesce(p_given #>> array[p_file.given_as, 'text'],
                                              p_given ->> p_file.given_as)));

-- Reads the files argument. A null value, which removes an inherited file, comes back with no size.
create or replace function runmoat_private.given_files(
    p_files jsonb, p_rules jsonb, out files runmoat_private.file[], out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_key text;
    v_type text;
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
    foreach v_key in array array(select jsonb_object_keys(p_files) where refusal.code is null) loop
        v_type := jsonb_typeof(p_files -> v_key);
        v_file.path := runmoat_private.plain_path(v_key);
        v_file.executable := coalesce(p_files #> array[v_key, 'executable'] = 'true', false);
        v_file.size := case when v_type = 'string' then octet_length(p_files ->> v_key)
                            else length(runmoat_private.file_content(p_files -> v_key)) end;
        v_file.given_as := case when runmoat_private.is_large(v_file.size) then v_key end;
        v_file.content := case when v_file.given_as is null then runmoat_private.file_content(p_files -> v_key) end;
        refusal := runmoat_private.check_path(v_file.path);
        if refusal.code is null and v_file.size is null and v_type <> 'null' then
            refusal := runmoat_private.invalid(
                'bad_files', format('the file %s is neither text nor valid base64', runmoat_private.quoted(v_key)),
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
                                              ceil(sum(ceil(size / 4096.0)) / 256), 'workspace_mb', p_rules)
              from unnest(p_files));
end;
$$;

-- The execution whose files a request inherits through files_from.
create or replace function runmoat_private.find_files_from(
    p_principal_id uuid, p_run_id uuid, out execution_id uuid, out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_run runmoat_private.runs;
begin
    select r.* into v_run from runmoat_private.runs as r where r.id = p_run_id and r.principal_id = p_principal_id;
    execution_id := v_run.execution_id;
    refusal := case
        when v_run.id is not null and v_run.salt is null then runmoat_private.invalid(
            'bad_files_from', format('files_from: run %s has been erased', p_run_id), 'Pass its files again.')
        when p_run_id is not null and v_run.execution_id is null then runmoat_private.invalid(
            'bad_files_from', format('files_from: you have no run with id %s that has files', p_run_id),
            'Name one of your own runs.')
        when v_run.status in ('queued', 'running') then runmoat_private.invalid(
            'not_finished', format('files_from: run %s has not finished', p_run_id), 'Call runmoat.wait on it first.')
    end;
end;
$$;

-- Puts together the given files and those that the execution p_inherit left, without the one that the source takes the
-- place of.
create or replace function runmoat_private.gather_files(
    p_given jsonb, p_inherit uuid, p_entry text, p_source bytea, p_rules jsonb,
    out files runmoat_private.file[], out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_given record := runmoat_private.given_files(p_given, p_rules);
    v_source constant runmoat_private.file := (p_entry, null::bytea, false, length(p_source), null::bigint, null::text);
begin
    refusal := coalesce(v_given.refusal, case
        when p_source <> runmoat_private.bytes_of(
                 (select g from unnest(v_given.files) as g where g.path = p_entry limit 1), p_given)
            then runmoat_private.invalid(
                'bad_files', format('source and files give different contents for %s', runmoat_private.quoted(p_entry)),
                'Pass null as the source, or choose another entry.')
    end);
    if refusal.code is not null then
        return;
    end if;

    files := array(
        select g from unnest(v_given.files) as g where g.size is not null
        union all
        select f.file from runmoat_private.final_files(p_inherit) as f
         where f.path not in (select path from unnest(v_given.files)) and (p_source is null or f.path <> p_entry));
    select coalesce(
               runmoat_private.over_limit('the number of files', count(*), 'files_count', p_rules),
               runmoat_private.over_limit('the files'' size in bytes', sum(size), 'files_bytes', p_rules),
               runmoat_private.check_workspace(
                   case when p_source is null or bool_or(path = p_entry) then files else files || v_source end,
                   p_rules)) as first
      into v_given from unnest(files);
    refusal := v_given.first;
end;
$$;
