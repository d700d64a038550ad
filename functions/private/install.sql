-- The last step of "runmoat migrate": the data that comes with the binary.

create or replace function runmoat_private.install(p_languages jsonb)
returns void language plpgsql as $$
declare
    v_policy record;
begin
    delete from runmoat_private.languages;
    insert into runmoat_private.languages (name, aliases, extensions, definition)
    select l.name, l.aliases, l.extensions, d
      from jsonb_array_elements(p_languages) as d,
          jsonb_to_record(d) as l (name text, aliases text[], extensions text[]);

    -- The default policy is made once. Any policy that lacks a rule of this version gets the rule's default.
    for v_policy in
        select 'default' as name, '{}'::jsonb as rules where not exists (select from runmoat_private.policies)
        union all
        select p.name, v.rules
          from runmoat_private.policies as p join runmoat_private.policy_versions as v on v.id = p.version_id
         where not v.rules ?& array(select jsonb_object_keys(runmoat_private.complete_policy('{}')))
    loop
        perform runmoat_private.begin_chain(gen_random_uuid(), null, 'policy.set',
                                            runmoat_private.store_policy(v_policy.name, v_policy.rules));
    end loop;
end;
$$;
