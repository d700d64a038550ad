-- The packages of a request: those that it names, those in its manifests, and those that it inherits.

-- An execution's packages as qualified specs, each at the version that was installed. What they depend on is left to
-- the installer, since a policy need not allow that by name.
create or replace function runmoat_private.pinned_packages(p_execution_id uuid)
returns text[] language plpgsql stable as $$
declare
    v_language text;
    v_specs text[];
    v_versions jsonb;
begin
    select j.language, j.packages into v_language, v_specs
      from runmoat_private.jobs as j where j.execution_id = p_execution_id;
    if coalesce(v_specs, '{}') = '{}' then
        return '{}'::text[];
    end if;
    -- A copy that is "within" another package is not the one that the program gets.
    select jsonb_object_agg(v.name, v.version) into v_versions from (
        select l.name || ':' || runmoat_private.package_name(l, i ->> 'name'), min(i ->> 'version')
          from runmoat_private.executions as e, jsonb_array_elements(e.installed) as i,
               runmoat_private.find_language(coalesce(i ->> 'language', v_language)) as l
         where e.id = p_execution_id and not i ? 'within' group by 1 having count(*) = 1) as v (name, version)
     where v.name is not null;
    return array(
        select distinct concat(p.language, ':', p.name, p.extras,
                               coalesce('==' || (v_versions ->> (p.language || ':' || p.name)), p.versions),
                               '; ' || p.condition)
          from runmoat_private.read_packages(runmoat_private.find_language(v_language), v_specs) as p order by 1);
end;
$$;

-- The qualified specs that a request inherits with this execution's files. A session's are those of its latest cell to
-- have added any, or that is about to.
create or replace function runmoat_private.packages_left_by(p_execution_id uuid)
returns text[] language sql stable
return runmoat_private.pinned_packages(coalesce((
    select e.id from runmoat_private.session_of(p_execution_id) as s, runmoat_private.runs as r,
                     lateral (select * from runmoat_private.executions as l where l.id = r.execution_id limit 1) as e
     where (r.session_id = s.session_id or r.id = s.session_id)
       and (coalesce(r.cell, 2147483647) <= s.cell or r.id = s.session_id)
       and (r.id = s.session_id or e.finished_at is null or (e.installed is not null and e.isolation is not null))
       and exists (select from runmoat_private.job_fields as f where (f.run_id, f.execution, f.field) = (r.id, 1, 'package'))
     order by r.queued_at desc limit 1), p_execution_id));

-- Adds to p_specs those of p_others whose names it lacks.
create or replace function runmoat_private.merge_packages(
    p_language runmoat_private.languages, p_specs text[], p_others text[])
returns text[] language sql stable
return p_specs || array(
    select o.given from runmoat_private.read_packages(p_language, p_others) as o
     where o.name is null or (o.language, o.name) not in (
         select p.language, p.name from runmoat_private.read_packages(p_language, p_specs) as p
          where p.name is not null and p.language is not null));

-- A request's packages as its job holds them, or null for none. Of those with one name, one in p_items goes before one in
-- a manifest, and that before one that the execution p_inherit left. An empty p_items, unlike a null one, inherits none.
create or replace function runmoat_private.gather_packages(
    p_language runmoat_private.languages, p_items text[], p_inherit uuid, p_files runmoat_private.file[], p_given jsonb,
    p_rules jsonb, out packages text[], out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_specs text[] := '{}'::text[];
    v_listed text[] := '{}'::text[];
    v_manifests int := 0;
    v_item record;
    v_read record;
begin
    refusal := runmoat_private.check_package_count(cardinality(p_items));
    if refusal.code is not null or cardinality(p_items) = 0 then
        return;
    end if;
    for v_item in select i, m.language, m.path from unnest(p_items) as i, runmoat_private.find_manifest(p_language, i) as m
    loop
        if v_item.path is null then
            v_specs := v_specs || v_item.i;
            continue;
        end if;
        v_manifests := v_manifests + 1;
        v_read := runmoat_private.read_manifest(v_item.language, v_item.path, p_files, p_given);
        v_listed := array(select distinct unnest(v_listed || v_read.packages));
        refusal := coalesce(v_read.refusal, runmoat_private.check_package_count(cardinality(v_listed)),
                            case when v_manifests > 8 then runmoat_private.invalid(
                                'bad_packages', 'packages names more than 8 files', 'Join some.') end);
        if refusal.code is not null then
            return;
        end if;
    end loop;
    if v_listed <> '{}' then
        v_specs := runmoat_private.merge_packages(p_language, v_specs, v_listed);
    end if;
    refusal := runmoat_private.check_packages(p_language, v_specs, p_rules);
    if refusal.code is null and p_inherit is not null then
        v_specs := runmoat_private.merge_packages(p_language, v_specs, runmoat_private.packages_left_by(p_inherit));
        refusal := runmoat_private.check_packages(p_language, v_specs, p_rules);
        if refusal.code is not null then
            refusal.message := refusal.message || ', with what files_from brings';
            refusal.hint := refusal.hint || ' To inherit no packages, pass an empty list of them.';
        end if;
    end if;
    if refusal.code is null then
        packages := nullif(runmoat_private.package_set(p_language, v_specs), '{}');
    end if;
end;
$$;
