-- Bytes for hashing and signing. docs/formats.md specifies them.

create or replace function runmoat_private.utf8(p_text text)
returns bytea language sql stable
return convert_to(p_text, 'UTF8');

-- The reverse. Without the COLLATE, the text would take the collation "C" from the name of its encoding.
create or replace function runmoat_private.text_of(p_bytes bytea)
returns text language sql stable
return convert_from(p_bytes, 'UTF8') collate "default";

create or replace function runmoat_private.sized(p_bytes bytea)
returns bytea language sql immutable
return int4send(length(p_bytes)) || p_bytes;

-- The same for text. The database's encoding is UTF8.
create or replace function runmoat_private.sized_text(p_text text)
returns bytea language sql stable
return int4send(octet_length(p_text)) || runmoat_private.utf8(p_text);

-- The reverse: the length that is written at a position, which counts from 1.
create or replace function runmoat_private.size_at(p_bytes bytea, p_position int)
returns int language sql immutable
return ('x' || encode(substring(p_bytes from p_position for 4), 'hex'))::bit(32)::int;

-- The bytes that a worker's report names by [offset, length].
create or replace function runmoat_private.slice(p_blob bytea, p_range jsonb)
returns bytea language sql immutable
return substring(p_blob from (p_range -> 0)::int + 1 for (p_range -> 1)::int);

-- Since 1970.
create or replace function runmoat_private.microseconds(p_time timestamptz)
returns bigint language sql stable
return (extract(epoch from p_time) * 1000000)::bigint;

-- One named field, encoded for hashing. A null value gives no bytes at all, so an absent field differs from an empty
-- one.
create or replace function runmoat_private.field(p_name text, p_value bytea)
returns bytea language sql stable
return coalesce(runmoat_private.sized_text(p_name) || int4send(length(p_value)) || p_value, '');

create or replace function runmoat_private.salted_digest(p_salt bytea, p_content bytea)
returns text language sql immutable
return encode(sha256(p_salt || p_content), 'hex');

create or replace function runmoat_private.base64url(p_bytes bytea)
returns text language sql immutable
return replace(replace(replace(replace(encode(p_bytes, 'base64'), e'\n', ''), '+', '-'), '/', '_'), '=', '');

-- A file's bytes as text to show: as they are if that is UTF-8, otherwise with the other bytes escaped.
create or replace function runmoat_private.readable(p_bytes bytea)
returns text language plpgsql stable as $$
begin
    return convert_from(p_bytes, 'UTF8');
exception when character_not_in_repertoire or untranslatable_character then
    return encode(p_bytes, 'escape');
end;
$$;

-- The same for a program, which may also be UTF-16 with a byte-order mark, as PowerShell saves it.
create or replace function runmoat_private.source_text(p_bytes bytea)
returns text language plpgsql stable as $$
declare
    v_mark constant text := encode(substr(p_bytes, 1, 2), 'hex');
begin
    if v_mark in ('fffe', 'feff') then
        return unistr(regexp_replace(encode(substr(p_bytes, 3), 'hex'), '(..)(..)',
                                     case v_mark when 'feff' then '\\\1\2' else '\\\2\1' end, 'g'));
    end if;
    return runmoat_private.readable(p_bytes);
exception when syntax_error or invalid_parameter_value then
    return runmoat_private.readable(p_bytes);
end;
$$;

-- A user's text inside a message: quoted, short, and with no control character.
create or replace function runmoat_private.quoted(p_text text)
returns text language sql stable
return coalesce(to_json(case when length(p_text) > 80 then left(p_text, 77) || '...' else p_text end)::text, 'null');

create or replace function runmoat_private.is_text_list(p_value jsonb)
returns boolean language sql immutable
return case when jsonb_typeof(p_value) = 'array'
            then jsonb_array_length(p_value) <= 10000
                 and not jsonb_path_exists(p_value, 'strict $[*] ? (@.type() != "string")')
            else false end;

-- The events that every run has are written as JSON text, which takes a third of the time that building jsonb does.
-- These two give members of an object, each after a comma. A null value gives null, which concat() leaves out.
create or replace function runmoat_private.member(p_name text, p_value text)
returns text language sql stable
return ',"' || p_name || '":' || to_json(p_value)::text;

create or replace function runmoat_private.members_of(p_object jsonb)
returns text language sql immutable
return case when p_object = '{}' then '' else ',' || substr(left(p_object::text, -1), 2) end;
