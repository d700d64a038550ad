-- The canonical form of a set of packages that a worker is to prefetch, as a JSON array.
create or replace function runmoat_worker.package_set(p_language text, p_specs text[])
returns jsonb language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_language runmoat_private.languages := runmoat_private.find_language(p_language);
begin
    perform runmoat_private.require_login_role('runmoat_worker');
    if v_language.name is distinct from p_language then
        perform runmoat_private.reject(
            'unknown_language', format('unknown language %s', runmoat_private.quoted(p_language)),
            format('Use one of: %s.', runmoat_private.language_names()));
    end if;
    if exists (select from runmoat_private.read_packages(v_language, p_specs) as p where p.language <> p_language) then
        perform runmoat_private.reject(
            'bad_packages', format('a set for %s has another language''s packages', p_language),
            'Give each language that has packages a set of its own.');
    end if;
    perform runmoat_private.raise_refusal(runmoat_private.check_packages(
        v_language, p_specs, jsonb_build_object('packages', jsonb_build_object(p_language, 'any'))));
    return to_jsonb(runmoat_private.package_set(v_language, p_specs));
end;
$$;
