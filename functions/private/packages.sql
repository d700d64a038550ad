-- Which packages a request may have, and their canonical form: "name" or "name==version", sorted.

-- Splits a spec by the language's own pattern, which admits no option, path, URL or range. Nulls if it does not fit.
create or replace function runmoat_private.parse_package(
    p_language runmoat_private.languages, p_spec text, out name text, out version text)
language plpgsql immutable as $$
declare
    v_rules jsonb := p_language.definition -> 'packages';
    v_parts text[] := regexp_match(case when length(p_spec) <= 200 then btrim(p_spec) end, v_rules ->> 'spec');
begin
    name := coalesce(regexp_replace(lower(v_parts[1]), v_rules ->> 'same_separators', '-', 'g'), v_parts[1]);
    version := v_parts[2];
end;
$$;

create or replace function runmoat_private.package_set(p_language runmoat_private.languages, p_specs text[])
returns text[] language sql stable
return array(select distinct concat_ws('==', p.name, p.version) collate "C"
               from unnest(p_specs) as s, runmoat_private.parse_package(p_language, s) as p order by 1);

create or replace function runmoat_private.check_packages(
    p_language runmoat_private.languages, p_specs text[], p_rules jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_allowed jsonb := coalesce(p_rules -> 'packages' -> p_language.name, '[]');
    v_package record;
begin
    if not p_language.definition ? 'packages' then
        return runmoat_private.invalid(
            'bad_packages', format('%s has no packages', p_language.name), 'Pass what it needs in files.');
    elsif cardinality(p_specs) > 32 then
        return runmoat_private.invalid(
            'bad_packages', 'packages is above the limit of 32', 'Dependencies need not be named.');
    end if;
    for v_package in
        select s as spec, p.name, min(coalesce(p.version, '')) over w <> max(coalesce(p.version, '')) over w as twice
          from unnest(p_specs) as s, runmoat_private.parse_package(p_language, s) as p
        window w as (partition by p.name)
    loop
        if v_package.name is null or v_package.twice then
            return runmoat_private.invalid(
                'bad_packages',
                format('the package %s is malformed, or is named with two versions',
                       runmoat_private.quoted(v_package.spec)),
                'Write name or name==version, once each. Ranges, extras, paths and URLs are not taken.');
        elsif v_allowed <> '"any"' and not (jsonb_typeof(v_allowed) = 'array' and v_allowed ? v_package.name) then
            return runmoat_private.forbidden(
                'package_not_allowed',
                format('your policy does not allow the %s package %s', p_language.name, v_package.name),
                format('An administrator can allow it with runmoat.update_policy: {"packages": {"%s": ["%s"]}}.',
                       p_language.name, v_package.name));
        end if;
    end loop;
    return null;
end;
$$;

-- A policy's "packages" rule under canonical names: for each language, a list or "any".
create or replace function runmoat_private.policy_packages(p_value jsonb)
returns jsonb language plpgsql stable as $$
declare
    v_hint constant text :=
        'Give each language a list of names with no versions, or "any": {"packages": {"LANGUAGE": ["NAME"]}}.';
    v_language runmoat_private.languages;
    v_rule jsonb := '{}'::jsonb;
    v_item record;
    v_names text[];
begin
    if jsonb_typeof(p_value) <> 'object' then
        perform runmoat_private.reject('bad_rule', 'policy rule "packages" must be an object, by language', v_hint);
    end if;
    for v_item in select key, value from jsonb_each(p_value) loop
        v_language := runmoat_private.find_language(v_item.key);
        if runmoat_private.is_text_list(v_item.value) then
            v_names := runmoat_private.package_set(v_language, array(select jsonb_array_elements_text(v_item.value)));
        else
            v_names := case when v_item.value <> '"any"' then array[''] end;
        end if;
        if v_language.definition -> 'packages' is null or v_rule ? v_language.name
           or exists (select from unnest(v_names) as n where n = '' or n like '%==%') then
            perform runmoat_private.reject(
                'bad_rule',
                format('policy rule "packages" has a bad language or name under %s',
                       runmoat_private.quoted(v_item.key)),
                v_hint);
        end if;
        v_rule := v_rule || jsonb_build_object(v_language.name, coalesce(to_jsonb(v_names), '"any"'));
    end loop;
    return v_rule;
end;
$$;

-- For a worker: when each of a language's packages was last evicted, in milliseconds, by its name in lower case with
-- dashes between its words. Null if none has been.
create or replace function runmoat_private.evictions(p_language text)
returns text language plpgsql stable as $$
begin
    return (select json_object_agg(v.name, v.at_ms)::text from (
        select regexp_replace(lower(e.body::jsonb ->> 'package'), '[-_.]+', '-', 'g'),
               max(floor(extract(epoch from e.at) * 1000))
          from runmoat_private.events as e
         where e.kind = 'package.evicted'
           and case when e.kind = 'package.evicted' then e.body::jsonb ->> 'language' = p_language end
         group by 1) as v (name, at_ms));
end;
$$;
