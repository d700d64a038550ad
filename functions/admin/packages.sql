create or replace function runmoat.evict_package(language text, name text, reason text default null)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_language constant runmoat_private.languages := runmoat_private.find_language(language);
    v_package constant text := runmoat_private.package_name(v_language, name);
begin
    perform runmoat_private.acting_admin();
    perform runmoat_private.raise_refusal(runmoat_private.check_known_language(language));
    if v_package is null then
        perform runmoat_private.reject(
            'bad_packages', format('%s is not the name of a %s package', runmoat_private.quoted(name), v_language.name),
            'Give a name with no version. Every version is evicted.');
    end if;
    return runmoat_private.record_action('package.evicted', jsonb_build_object(
        'language', v_language.name, 'package', v_package, 'reason', runmoat_private.checked_reason(reason)));
end;
$$;
comment on function runmoat.evict_package
    is 'Has every worker install afresh each set of packages that holds this one, before it next uses that set.';
