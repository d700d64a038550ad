-- Finding a language. "runmoat migrate" fills the table from each pack's language.json.

create or replace function runmoat_private.find_language(p_name text)
returns runmoat_private.languages language plpgsql stable as $$
declare
    v_name constant text := lower(btrim(p_name));
    v_language runmoat_private.languages;
begin
    select l.* into v_language from runmoat_private.languages as l where l.name = v_name;
    if not found then
        select l.* into v_language from runmoat_private.languages as l where v_name = any (l.aliases);
    end if;
    return v_language;
end;
$$;

create or replace function runmoat_private.language_names()
returns text language sql stable
return (select string_agg(l.name, ', ' order by l.name) from runmoat_private.languages as l);

-- The language whose definition sets this flag, which only one may.
create or replace function runmoat_private.language_with(p_flag text)
returns runmoat_private.languages language sql stable
return (select l from runmoat_private.languages as l where l.definition -> p_flag = 'true');
