-- How a package is written, and which ones a policy allows.
--
-- A "spec" is a name, and perhaps extras, versions and a condition. In its canonical form the name is as the registry
-- compares it, and one version is written "name==version". A "qualified" spec has "LANGUAGE:" before that.

-- Splits a spec by the language's own pattern, whose four groups are these, and which admits no option, path or URL.
-- Nulls if it does not fit. versions begins with its operator, and is null if any will do.
create or replace function runmoat_private.package_parts(
    p_language runmoat_private.languages, p_spec text, out name text, out extras text, out versions text,
    out condition text)
language plpgsql immutable as $$
declare
    v_rules jsonb := p_language.definition -> 'packages';
    v_parts text[] := regexp_match(case when length(p_spec) <= 1000 then btrim(p_spec) end, v_rules ->> 'spec');
begin
    name := coalesce(regexp_replace(lower(v_parts[1]), v_rules ->> 'same_separators', '-', 'g'), v_parts[1]);
    extras := nullif(nullif(lower(replace(v_parts[2], ' ', '')), ''), '[]');
    -- In a range after "@", a space means "and".
    versions := nullif(case when v_parts[3] ~ '^@[0-9]+(\.[0-9]+){0,2}([-+][-0-9A-Za-z.+]+)?$'
                                then '==' || substr(v_parts[3], 2)
                            when v_parts[3] like '@%' then v_parts[3]
                            else rtrim(replace(v_parts[3], ' ', ''), ',') end, '');
    condition := nullif(v_parts[4], '');
end;
$$;

-- The language whose packages a prefix names: by a name of its own, or by its package manager's.
create or replace function runmoat_private.package_language(p_prefix text)
returns runmoat_private.languages language sql stable
return (select l from runmoat_private.languages as l
         where l.definition ? 'packages'
           and lower(p_prefix) = any (l.aliases || l.name || (l.definition #>> '{packages,manager}'))
         order by l.name limit 1);

-- Takes off a spec's prefix. With none, it is p_language's, or that of the language whose packages p_language borrows.
-- language is null if there is no such language. Any other text before a colon, such as a URL's, stays in rest.
create or replace function runmoat_private.split_package(
    p_language runmoat_private.languages, p_spec text, out language runmoat_private.languages, out rest text,
    out has_prefix boolean)
language plpgsql stable as $$
begin
    rest := btrim(p_spec);
    if rest like '%:%' then
        language := runmoat_private.package_language(split_part(rest, ':', 1));
    end if;
    has_prefix := language.name is not null;
    if has_prefix then
        rest := substr(rest, strpos(rest, ':') + 1);
    elsif p_language.definition ? 'packages' then
        language := p_language;
    else
        language := runmoat_private.package_language(p_language.definition ->> 'packages_of');
    end if;
end;
$$;

-- Each spec in its parts, and in its canonical form without a prefix. name is null for one that is malformed.
create or replace function runmoat_private.read_packages(p_language runmoat_private.languages, p_specs text[])
returns table (given text, language text, name text, extras text, versions text, condition text, spec text)
language sql stable as $$
    select s, (o.language).name, p.name, p.extras, p.versions, p.condition,
           concat(p.name, p.extras, p.versions, '; ' || p.condition)
      from unnest(p_specs) as s, runmoat_private.split_package(p_language, s) as o,
           runmoat_private.package_parts(o.language, o.rest) as p
$$;

-- As a job holds them: canonical, sorted, and qualified only if they are not p_language's own.
create or replace function runmoat_private.package_set(p_language runmoat_private.languages, p_specs text[])
returns text[] language sql stable
return array(select distinct concat(nullif(p.language, p_language.name) || ':', p.spec) collate "C"
               from runmoat_private.read_packages(p_language, p_specs) as p order by 1);

create or replace function runmoat_private.check_package_count(p_count int)
returns runmoat_private.refusal language sql immutable
return case when p_count > 500 then runmoat_private.invalid(
    'bad_packages', 'packages is above the limit of 500', 'Dependencies need not be named.') end;

create or replace function runmoat_private.check_packages(
    p_language runmoat_private.languages, p_specs text[], p_rules jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_refusal constant runmoat_private.refusal := runmoat_private.check_package_count(cardinality(p_specs));
    v_package record;
    v_allowed jsonb;
begin
    if v_refusal.code is not null then
        return v_refusal;
    end if;
    for v_package in
        select p.*, min(p.versions) filter (where p.versions ~ '^==[^*,]*$') over w
                    <> max(p.versions) filter (where p.versions ~ '^==[^*,]*$') over w as twice
          from runmoat_private.read_packages(p_language, p_specs) as p
        window w as (partition by p.language, p.name, p.condition)
    loop
        v_allowed := coalesce(p_rules -> 'packages' -> v_package.language, '[]');
        if v_package.language is null then
            return runmoat_private.invalid(
                'bad_packages', format('%s has no packages', p_language.name),
                'Pass what it needs in files, or name another language''s package as LANGUAGE:NAME.');
        elsif v_package.name is null then
            return runmoat_private.invalid(
                'bad_packages', format('the package %s is malformed', runmoat_private.quoted(v_package.given)),
                'Write a name in the registry, with or without versions, in up to 1000 characters. '
                'URLs, paths, repositories, aliases and options are not taken.');
        elsif v_package.twice then
            return runmoat_private.invalid(
                'bad_packages', format('the package %s is named with two versions', v_package.name), 'Keep one.');
        elsif v_allowed <> '"any"' and not (jsonb_typeof(v_allowed) = 'array' and v_allowed ? v_package.name) then
            return runmoat_private.forbidden(
                'package_not_allowed',
                format('your policy does not allow the %s package %s', v_package.language, v_package.name),
                format('An administrator can allow it with runmoat.update_policy: {"packages": {"%1$s": ["%2$s"]}}, '
                       'or on a local stack with "runmoat package allow %1$s %2$s".',
                       v_package.language, v_package.name));
        end if;
    end loop;
    return null;
end;
$$;

-- The canonical form of a package's name. Null if the text is anything more, or less.
create or replace function runmoat_private.package_name(p_language runmoat_private.languages, p_text text)
returns text language sql stable
return (select p.name from runmoat_private.package_parts(p_language, p_text) as p
         where num_nonnulls(p.extras, p.versions, p.condition) = 0);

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
            v_names := array(select distinct coalesce(runmoat_private.package_name(v_language, n), '') collate "C"
                               from jsonb_array_elements_text(v_item.value) as n order by 1);
        else
            v_names := case when v_item.value <> '"any"' then array[''] end;
        end if;
        if v_language.definition -> 'packages' is null or v_rule ? v_language.name
           or '' = any (v_names) then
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

-- For a worker: when each package was last evicted, in milliseconds, by its language and then by its name in lower case
-- with dashes between its words. Null if none has been.
create or replace function runmoat_private.evictions()
returns text language plpgsql stable as $$
begin
    return (select json_object_agg(l.language, l.names)::text from (
        select v.language, json_object_agg(v.name, v.at_ms) from (
            select e.body::jsonb ->> 'language', regexp_replace(lower(e.body::jsonb ->> 'package'), '[-_.]+', '-', 'g'),
                   max(floor(extract(epoch from e.at) * 1000))
              from runmoat_private.events as e where e.kind = 'package.evicted'
             group by 1, 2) as v (language, name, at_ms)
         group by 1) as l (language, names));
end;
$$;
