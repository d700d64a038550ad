-- One value of the argument "files", and its "attributes": what is stored of it besides its bytes. docs/workspaces.md
-- lists the values, and docs/formats.md the attributes.

-- Its bytes. A link's are its target, and a folder or a stand-in has none. Null if it is not of a known form.
create or replace function runmoat_private.file_content(p_value jsonb)
returns bytea language plpgsql stable as $$
begin
    if jsonb_typeof(p_value) = 'string' then
        return runmoat_private.utf8(p_value #>> '{}');
    elsif jsonb_typeof(p_value -> 'text') = 'string' then
        return runmoat_private.utf8(p_value ->> 'text');
    elsif jsonb_typeof(p_value -> 'base64') = 'string' then
        return decode(p_value ->> 'base64', 'base64');
    elsif jsonb_typeof(p_value -> 'link') = 'string' then
        return runmoat_private.utf8(p_value ->> 'link');
    end if;
    return case when p_value -> 'folder' = 'true' or p_value ?& '{left_out, size}' then ''::bytea end;
exception when invalid_parameter_value then
    return null;
end;
$$;

-- Nanoseconds since 1970, from seconds or from ISO 8601. A timestamptz would lose the last three digits. Null if it is
-- neither, or is out of range.
create or replace function runmoat_private.file_time_ns(p_time jsonb)
returns bigint language plpgsql stable as $$
declare
    v_text constant text := p_time #>> '{}';
    v_seconds numeric;
begin
    if jsonb_typeof(p_time) = 'number' then
        v_seconds := p_time::numeric;
    elsif v_text ~ '^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[-+]\d\d(?::?\d\d)?)$' then
        v_seconds := extract(epoch from regexp_replace(v_text, '\.\d+', '')::timestamptz)
                     + coalesce(substring(v_text from '\.\d+'), '0')::numeric;
    end if;
    return case when abs(v_seconds) <= 9000000001 then v_seconds * 1000000000 end;
exception when datetime_field_overflow or invalid_time_zone_displacement_value then
    return null;
end;
$$;

-- The reverse, for the attribute "mtime", in UTC.
create or replace function runmoat_private.file_time_text(p_ns text)
returns text language sql stable
return to_char('epoch'::timestamp + div(p_ns::numeric + 10000000000000000000, 1000000000)::bigint * interval '1 s'
               - interval '10000000000 s', 'YYYY-MM-DD"T"HH24:MI:SS')
       || '.' || lpad(mod(p_ns::numeric + 10000000000000000000, 1000000000)::text, 9, '0') || 'Z';

-- What is wrong with the members of a value that is an object, to follow "the file NAME". Null if nothing is.
create or replace function runmoat_private.file_value_fault(p_value jsonb)
returns text language plpgsql stable as $$
declare
    v_rest constant jsonb := p_value - case
        when p_value ? 'text' then '{text, executable, mode, mtime, hard_link, script}'::text[]
        when p_value ? 'base64' then '{base64, executable, mode, mtime, hard_link, script}'::text[]
        when p_value ? 'link' then '{link, mtime, left_out}'::text[]
        when p_value ? 'folder' then '{folder, mode, mtime, left_out, watched}'::text[]
        else '{size, mode, mtime, left_out, watched}'::text[] end;
begin
    if v_rest <> '{}' then
        return format('cannot have the member %s',
                      runmoat_private.quoted((select min(k) from jsonb_object_keys(v_rest) as k)));
    end if;
    return case
        when 'boolean' <> any (array[jsonb_typeof(p_value -> 'executable'), jsonb_typeof(p_value -> 'script'),
                                     jsonb_typeof(p_value -> 'watched')])
            then 'has an executable, script or watched that is not true or false'
        when jsonb_typeof(p_value -> 'mode') <> 'string' or p_value ->> 'mode' !~ '^0?[0-7]{3,4}$'
            then 'has a mode that is not a string of octal digits, such as "644"'
        when (p_value ->> 'mode' ~ '[1357]..$') <> (p_value -> 'executable' = 'true')
            then 'has a mode that disagrees with its "executable"'
        when p_value ? 'mtime' and runmoat_private.file_time_ns(p_value -> 'mtime') is null
            then 'has an mtime that is neither seconds since 1970 nor such as "2026-01-31T12:00:00Z"'
        when octet_length(p_value ->> 'link') not between 1 and 4095 or p_value ->> 'link' ~ '[\u0001-\u001f\u007f]'
            then 'is a link whose target is not 1 to 4095 bytes without a control character'
        when jsonb_typeof(p_value -> 'hard_link') <> 'string'
          or octet_length(p_value ->> 'hard_link') not between 1 and 1024
            then 'has a hard_link that is not a name of 1 to 1024 bytes'
        when jsonb_typeof(p_value -> 'left_out') <> 'string' or p_value ->> 'left_out' !~ '^[a-z_]{1,20}$'
            then 'has a left_out that is not one short word'
        when jsonb_typeof(p_value -> 'size') <> 'number' or p_value ->> 'size' !~ '^[0-9]{1,15}$'
            then 'has a size that is not a number of bytes' end;
end;
$$;

-- The attributes of a value that has no fault. Null if it has none, as a plain file does.
create or replace function runmoat_private.file_attributes(p_value jsonb)
returns jsonb language sql stable
return nullif(jsonb_strip_nulls(jsonb_build_object(
    'type', case when p_value ? 'link' then 'link' when p_value ? 'folder' then 'folder'
                 when p_value -> 'script' = 'true' then 'script' end,
    'mode', substring(p_value ->> 'mode' from '[1-7]?...$'),
    'mtime', runmoat_private.file_time_ns(p_value -> 'mtime')::text, 'hard_link', p_value -> 'hard_link',
    'left_out', p_value -> 'left_out', 'size', p_value -> 'size', 'watched', nullif(p_value -> 'watched', 'false'))),
    '{}');

-- "file", "link" or "folder". A stand-in is what it stands in for, and a script is a file.
create or replace function runmoat_private.file_type(p_attributes jsonb)
returns text language sql immutable
return coalesce(nullif(p_attributes ->> 'type', 'script'), 'file');

-- The mode that it has in a workspace, in octal. Null for a link.
create or replace function runmoat_private.file_mode(p_attributes jsonb, p_executable boolean)
returns text language sql immutable
return coalesce(p_attributes ->> 'mode', case when p_attributes ->> 'type' = 'link' then null
                                              when p_executable or p_attributes ->> 'type' = 'folder' then '755'
                                              else '644' end);

-- A stored file as a value again.
create or replace function runmoat_private.file_value(p_content bytea, p_executable boolean, p_attributes jsonb)
returns jsonb language sql stable
return coalesce(p_attributes - '{type, mtime}'::text[], '{}') || jsonb_strip_nulls(jsonb_build_object(
           'mtime', runmoat_private.file_time_text(p_attributes ->> 'mtime'),
           'script', nullif(p_attributes ->> 'type' = 'script', false)))
       || case when p_attributes ->> 'type' = 'link' then jsonb_build_object('link', runmoat_private.text_of(p_content))
               when p_attributes ->> 'type' = 'folder' then '{"folder": true}'
               when p_attributes ? 'left_out' then '{}'
               else jsonb_build_object('base64', replace(encode(p_content, 'base64'), e'\n', ''),
                                       'executable', p_executable) end;
