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
    v_fault text := case
        when octet_length(p_path) > 1024 then 'is longer than 1024 bytes'
        when p_path ~ '^/|(^|/)\.\.(/|$)' then 'leaves the workspace'
        when p_path ~ '(^|/)\.?(/|$)' then 'has an empty or "." part'
        when p_path ~ '[\u0001-\u001f\u007f-\u009f]' then 'has a control character'
        when cardinality(string_to_array(p_path, '/')) > 32 then 'is more than 32 levels deep'
        when exists (select from string_to_table(p_path, '/') as part where octet_length(part) > 255)
            then 'has a name longer than 255 bytes'
    end;
begin
    return case when v_fault is not null then
        runmoat_private.invalid(
            'bad_path', format('the path %s %s', runmoat_private.quoted(p_path), v_fault),
            'Use a relative path, such as "data/input.csv".')
    end;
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
    v_fault text;
    v_most constant int := (p_rules -> 'files_count')::int + 20000;  -- as in sandbox/runner/protocol.h
    v_file runmoat_private.file;
begin
    files := '{}'::runmoat_private.file[];
    if jsonb_typeof(p_files) <> 'object' then
        refusal := runmoat_private.invalid(
            'bad_files', 'files must be a JSON object', 'For example: {"util.py": "x = 1"}.');
        return;
    end if;
    if (select count(*) from jsonb_object_keys(p_files)) > v_most then
        refusal := runmoat_private.over_limit('the number of files and folders',
                                              (select count(*) from jsonb_object_keys(p_files)), 'files_count', p_rules);
        return;
    end if;
    foreach v_key in array array(select jsonb_object_keys(p_files)) loop
        v_type := jsonb_typeof(p_files -> v_key);
        v_file.path := runmoat_private.plain_path(v_key);
        v_file.size := case when v_type = 'string' then octet_length(p_files ->> v_key)
                            else length(runmoat_private.file_content(p_files -> v_key)) end;
        v_fault := case when v_file.size is null and v_type <> 'null' then 'is neither text nor valid base64'
                          when v_type = 'object' then runmoat_private.file_value_fault(p_files -> v_key) end;
        v_file.attributes := null;
        if v_type = 'object' and v_fault is null then
            v_file.attributes := runmoat_private.file_attributes((p_files -> v_key) - '{text, base64}'::text[]);
        end if;
        v_file.executable := coalesce(p_files #> array[v_key, 'executable'] = 'true',
                                      v_file.attributes ->> 'mode' ~ '[1357]..$', false)
                             and runmoat_private.file_type(v_file.attributes) = 'file';
        v_file.given_as := case when runmoat_private.is_large(v_file.size) then v_key end;
        v_file.content := case when v_file.given_as is null then runmoat_private.file_content(p_files -> v_key) end;
        if v_file.path <> '.' or runmoat_private.file_type(v_file.attributes) <> 'folder' then
            refusal := runmoat_private.check_path(v_file.path);
        end if;
        if refusal.code is null and v_fault is not null then
            refusal := runmoat_private.invalid(
                'bad_files', format('the file %s %s', runmoat_private.quoted(v_key), v_fault),
                'Give a string, {"text": ...}, {"base64": ...}, {"link": ...} or {"folder": true}.');
        end if;
        exit when refusal.code is not null;
        files := files || v_file;
    end loop;
end;
$$;

-- Checks that these files can be written together, whatever their origin.
create or replace function runmoat_private.check_workspace(
    p_files runmoat_private.file[], p_given jsonb, p_rules jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_path text;
begin
    select min(p.path) into v_path from (
        select path from unnest(p_files) group by path having count(*) > 1
        union all
        (select path from unnest(p_files) where runmoat_private.file_type(attributes) <> 'folder'
         intersect
         select array_to_string(parts[:n], '/')
           from unnest(p_files), string_to_array(path, '/') as parts, generate_series(1, cardinality(parts) - 1) as n)
    ) as p;
    if v_path is not null then
        return runmoat_private.invalid(
            'bad_path', format('the path %s is given twice', runmoat_private.quoted(v_path)),
            'A path names one file, or one folder.');
    end if;
    select min(f.path) into v_path from unnest(p_files) as f where f.attributes ? 'hard_link'
     group by f.attributes -> 'hard_link'
    having count(distinct (f.attributes - 'hard_link'::text, sha256(runmoat_private.bytes_of(f, p_given)))) > 1 limit 1;
    if v_path is not null then
        return runmoat_private.invalid(
            'bad_files', format('the file %s differs from another with its hard_link', runmoat_private.quoted(v_path)),
            'Give each of its paths the same bytes, mode and time.');
    end if;
    -- The two ceilings are just above those that sandbox/runner/protocol.h sets for what a run can leave.
    return (select coalesce(
                runmoat_private.over_limit('the space that the files take, in MiB,', ceil(sum(s.pages) / 256),
                                           'workspace_mb', p_rules),
                case when sum(s.pages) > 640 * 256 or cardinality(p_files) > 400000 then runmoat_private.invalid(
                    'bad_files', 'no workspace may start with more than 640 MiB or 400000 paths',
                    'Leave some inherited files out, by giving null for them.') end)
              from (select ceil(max(f.size) / 4096.0) from unnest(p_files) as f
                     where runmoat_private.file_type(f.attributes) = 'file'
                     group by coalesce('/' || (f.attributes ->> 'hard_link'), f.path)) as s (pages));
end;
$$;

-- The execution whose files a request inherits through files_from.
create or replace function runmoat_private.find_files_from(
    p_principal_id uuid, p_run_id uuid, out execution_id uuid, out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_run constant runmoat_private.runs := runmoat_private.own_run(p_principal_id, p_run_id);
begin
    execution_id := v_run.execution_id;
    refusal := case
        when v_run.id is not null and v_run.salt is null then runmoat_private.invalid(
            'bad_files_from', format('files_from: run %s has been erased', p_run_id), 'Pass its files again.')
        when p_run_id is not null and v_run.execution_id is null then runmoat_private.invalid(
            'bad_files_from', format('files_from: you have no run with id %s that has files', p_run_id),
            'Name one of your own runs.')
        when v_run.status in ('queued', 'running') and v_run.kind <> 'session' then runmoat_private.invalid(
            'not_finished', format('files_from: run %s has not finished', p_run_id),
            'Name it as after too, or call runmoat.wait on it first.')
    end;
end;
$$;

create or replace function runmoat_private.check_collected(p_execution_id uuid)
returns runmoat_private.refusal language sql stable
return (select runmoat_private.invalid(
                   'not_collected',
                   format('files_from: the program of run %s was stopped (%s), so its changes were not collected',
                          e.run_id, e.status),
                   'Start from the run before it, or pass the files again.')
          from runmoat_private.executions as e where e.id = p_execution_id and runmoat_private.was_stopped(e));

-- The files that a request inherits from an execution. One with no time gets that of the run that it was given to, so
-- that it does not look new. Only a dry run takes over stand-ins.
create or replace function runmoat_private.inherited_files(p_execution_id uuid, p_is_dry_run boolean)
returns setof runmoat_private.file language sql stable as $$
    select (f.file).path, (f.file).content, (f.file).executable, (f.file).size, (f.file).blob_id, null,
           jsonb_build_object('mtime', (select (runmoat_private.microseconds(e.queued_at) * 1000)::text
                                          from runmoat_private.executions as e where e.id = p_execution_id)) || a
      from runmoat_private.final_files(p_execution_id) as f, coalesce((f.file).attributes, '{}') as a
     where p_is_dry_run or not a ? 'left_out' or a ->> 'type' = 'folder'
$$;

-- Puts together the given files and those that the execution p_inherit left. The source takes the place of the file at
-- "entry"; but in a dry run it stays apart from the files, and "entry" becomes a path that none of them has.
--
-- files_count and files_bytes limit what is given, so a run can inherit whatever another has left.
create or replace function runmoat_private.gather_files(
    p_given jsonb, p_inherit uuid, p_source bytea, p_is_dry_run boolean, p_rules jsonb, inout entry text,
    out files runmoat_private.file[], out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_given record := runmoat_private.given_files(p_given, p_rules);
    v_in_workspace constant boolean := p_source is not null and not p_is_dry_run;
    v_at_entry runmoat_private.file;
begin
    v_at_entry := (select g from unnest(v_given.files) as g where g.path = entry limit 1);
    refusal := coalesce(v_given.refusal, case
        when v_in_workspace and p_source <> runmoat_private.bytes_of(v_at_entry, p_given) then runmoat_private.invalid(
            'bad_files', format('source and files give different contents for %s', runmoat_private.quoted(entry)),
            'Pass null as the source, or choose another entry.')
        when exists (select from unnest(v_given.files) as g where g.attributes ->> 'type' = 'script'
                        and not (p_is_dry_run and p_source is null and g.path = entry)) then runmoat_private.invalid(
            'bad_files', 'only the entry point of a dry run with no source can be marked as its script',
            'Leave "script" out.') end,
        (select coalesce(runmoat_private.over_limit('the number of files', count(size), 'files_count', p_rules),
                         runmoat_private.over_limit('the files'' size in bytes',
                                                    sum(size) filter (
                                                        where attributes ->> 'type' is distinct from 'link'),
                                                    'files_bytes', p_rules))
           from unnest(v_given.files)
          where runmoat_private.file_type(attributes) <> 'folder' and attributes -> 'left_out' is null));
    if refusal.code is not null then
        return;
    end if;

    files := array(
        select g from unnest(v_given.files) as g where g.size is not null
        union all
        select f from runmoat_private.inherited_files(p_inherit, p_is_dry_run) as f
         where f.path not in (select path from unnest(v_given.files)) and not (v_in_workspace and f.path = entry));
    while p_is_dry_run and p_source is not null and exists (select from unnest(files) as f where f.path = entry) loop
        entry := regexp_replace(entry, '([^/]*)$', '_\1');
    end loop;
    refusal := runmoat_private.check_workspace(
        case when v_in_workspace and v_at_entry.size is null
             then files || (entry, null::bytea, false, length(p_source), null::bigint, null::text,
                            null::jsonb)::runmoat_private.file
             else files end, p_given, p_rules);
end;
$$;
