-- A principal's runs that have all of these labels. The second branch is written as the index runs_by_labels is.
create or replace function runmoat_private.runs_with(p_principal_id uuid, p_labels jsonb)
returns setof runmoat_private.runs language sql stable as $$
    select * from runmoat_private.runs as r where p_labels = '{}' and r.principal_id = p_principal_id
    union all
    select * from runmoat_private.runs as r
     where p_labels <> '{}' and r.labels <> '{}'
       and jsonb_set('{}', array[r.principal_id::text], r.labels)
           @> jsonb_set('{}', array[coalesce(p_principal_id::text, '')], p_labels)
$$;

-- Those of them that are the caller's own: for a tenant's key, only that tenant's.
create or replace function runmoat_private.own_runs_with(p_principal_id uuid, p_labels jsonb)
returns setof runmoat_private.runs language sql stable as $$
    select * from runmoat_private.runs_with(p_principal_id, p_labels) as r
     where runmoat_private.in_reach(r.tenant, (select runmoat_private.caller_tenant()))
$$;

create or replace function runmoat_private.require_labels(p_labels jsonb)
returns void language plpgsql stable as $$
begin
    if jsonb_typeof(p_labels) is distinct from 'object' then
        perform runmoat_private.reject(
            'bad_labels', 'labels must be a JSON object', 'For example: {"batch": "eval-7"}.');
    end if;
end;
$$;

-- The ids of the runs with these labels that the caller may read. runmoat.runs_with calls it with its reader's rights.
create or replace function runmoat_private.readable_ids_with(p_labels jsonb)
returns uuid[] language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_caller constant uuid := runmoat_private.caller();
    v_owners constant uuid[] := case when runmoat_private.caller_has('runmoat_auditor')
                                     then array(select p.id from runmoat_private.principals as p)
                                     else array[v_caller] end;
begin
    perform runmoat_private.require_labels(p_labels);
    return array(select r.id from unnest(v_owners) as o (id), lateral (
                     select w.id from runmoat_private.own_runs_with(o.id, p_labels) as w offset 0) as r);
end;
$$;
