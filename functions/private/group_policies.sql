-- Which policy a principal is under: its own, or else that of a group role that its login is a member of.

create or replace view runmoat_private.groups as
select r.oid as role, r.rolname::text as name, g.policy
  from runmoat_private.group_policies as g join pg_roles as r on r.oid = g.role
 where g.role_name = r.rolname or g.cluster_id = (select system_identifier from pg_control_system());

-- Of several groups, one that is a member of another goes before it, and otherwise the first by name. A superuser
-- counts as a member of every role, so it gets no group's policy. With no principal, this is for the caller's login.
create or replace function runmoat_private.policy_name(p_principal_id uuid)
returns text language plpgsql stable as $$
declare
    v_name text;
    v_has_groups boolean;
begin
    select coalesce((select p.policy from runmoat_private.principals as p where p.id = p_principal_id), 'default'),
           exists (select from runmoat_private.group_policies) into v_name, v_has_groups;
    if v_name <> 'default' or not v_has_groups then
        return v_name;
    end if;
    return coalesce((
        with mine as materialized (
            select g.* from runmoat_private.groups as g join pg_roles as r on pg_has_role(r.oid, g.role, 'member')
             where not r.rolsuper and r.oid = any (case
                       when p_principal_id is null then array[to_regrole(quote_ident(session_user))::oid]
                       else array(select l.role::oid from runmoat_private.logins as l
                                   where l.principal_id = p_principal_id) end))
        select g.policy from mine as g
         order by exists (select from mine as m where m.role <> g.role and pg_has_role(m.role, g.role, 'member')),
                  g.name collate "C" limit 1), 'default');
end;
$$;

-- The same for views, which call functions with their reader's rights.
create or replace function runmoat_private.view_policy_name(p_principal_id uuid)
returns text language sql stable security definer set search_path = pg_catalog, pg_temp
return runmoat_private.policy_name(p_principal_id);

-- Every submit comes here, so while no group has a policy it takes one query.
create or replace function runmoat_private.policy_of(p_principal_id uuid)
returns runmoat_private.policy_versions language plpgsql stable as $$
declare
    v_policy runmoat_private.policy_versions;
begin
    select v.* into v_policy from runmoat_private.principals as p
      join runmoat_private.policies as c on c.name = p.policy
      join runmoat_private.policy_versions as v on v.id = c.version_id
     where p.id = p_principal_id and (p.policy <> 'default' or not exists (select from runmoat_private.group_policies));
    if not found then
        select v.* into v_policy from runmoat_private.policies as c
          join runmoat_private.policy_versions as v on v.id = c.version_id
         where c.name = (select runmoat_private.policy_name(p_principal_id));
    end if;
    return v_policy;
end;
$$;
