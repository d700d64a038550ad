-- Reads a package.json's dependencies and devDependencies. Of two with one name, the second wins, as it does for npm.
create or replace function runmoat_private.javascript_hook_manifest(p_text text)
returns jsonb language plpgsql stable as $$
declare
    v_hint constant text := 'Give "dependencies" and "devDependencies" as objects of names and versions.';
    v_manifest jsonb;
    v_wanted jsonb;
begin
    v_manifest := p_text::jsonb;
    v_wanted := coalesce(v_manifest -> 'dependencies', '{}') || coalesce(v_manifest -> 'devDependencies', '{}');
    if jsonb_typeof(v_manifest) <> 'object' or jsonb_typeof(v_wanted) <> 'object'
       or jsonb_path_exists(v_wanted, 'strict $.* ? (@.type() != "string")', silent => true) then
        return jsonb_build_object('fault', 'is malformed', 'hint', v_hint);
    elsif coalesce(v_manifest -> 'overrides', '{}') <> '{}' then
        return jsonb_build_object('fault', 'has "overrides", which would not be applied',
                                  'hint', 'Name its packages instead, with the versions that you need.');
    end if;
    return jsonb_build_object('packages', array(
        select d.key || '@' || coalesce(nullif(btrim(d.value), ''), '*') from jsonb_each_text(v_wanted) as d));
exception when invalid_text_representation or untranslatable_character or numeric_value_out_of_range
            or statement_too_complex then
    return jsonb_build_object('fault', 'is not valid JSON', 'hint', v_hint);
end;
$$;
