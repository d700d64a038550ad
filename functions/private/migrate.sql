-- What "runmoat migrate" needs before it changes anything. It applies this file first, even before the migrations, so
-- these functions use only PostgreSQL's catalogue. worker/common/db/migrate.c calls them.

create or replace function runmoat_private.own_schemas()
returns oid[] language sql stable
return array(select n.oid from pg_namespace as n
              where n.nspname ~ '^runmoat(_(private|worker|notary|bridge|api|agent|dashboard))?$');

-- The signature is all that CREATE OR REPLACE cannot change. An extension's routines, and another role's, are left out.
create or replace function runmoat_private.own_routines()
returns table (id oid, schema name, name name, signature text) language sql stable as $$
    select p.oid, n.nspname, p.proname,
           format('%s.%s(%s) %s %s', n.nspname, p.proname, pg_get_function_arguments(p.oid), p.prokind,
                  pg_get_function_result(p.oid))
      from pg_proc as p join pg_namespace as n on n.oid = p.pronamespace
     where n.oid = any (runmoat_private.own_schemas())
       and p.proowner in (n.nspowner, (select r.oid from pg_roles as r where r.rolname = current_user))
       and not exists (select from pg_depend as d
                        where d.classid = 'pg_proc'::regclass and d.objid = p.oid and d.deptype = 'e')
$$;

-- Every privilege that a role other than its owner has on one of runmoat's objects, in the words of a GRANT.
create or replace function runmoat_private.own_grants()
returns table (object text, privilege text, grantee text) language sql stable as $$
    select o.name, a.privilege_type || o.columns, coalesce(nullif(a.grantee, 0)::regrole::text, 'public')
      from (select 'schema ' || n.oid::regnamespace::text, '', n.nspacl, n.nspowner, n.oid from pg_namespace as n
            union all
            select 'table ' || c.oid::regclass::text, '', c.relacl, c.relowner, c.relnamespace from pg_class as c
            union all
            select 'table ' || c.oid::regclass::text, format(' (%I)', t.attname), t.attacl, c.relowner, c.relnamespace
              from pg_class as c join pg_attribute as t on t.attrelid = c.oid and not t.attisdropped
            union all
            select 'routine ' || p.oid::regprocedure::text, '', coalesce(p.proacl, acldefault('f', p.proowner)),
                   p.proowner, p.pronamespace
              from pg_proc as p join runmoat_private.own_routines() as r on r.id = p.oid
           ) as o (name, columns, acl, owner, schema), aclexplode(o.acl) as a
     where o.schema = any ((select runmoat_private.own_schemas())::oid[]) and a.grantee <> o.owner
$$;

-- The routines, privileges and row security as they stand. If this is not what the last migration left, as after a
-- restore without privileges, the functions and privileges are applied again.
create or replace function runmoat_private.describe_catalogue()
returns text language sql stable as $$
    select string_agg(l.line, e'\n' order by l.line collate "C") from (
        select r.signature from runmoat_private.own_routines() as r
        union all
        select g::text from runmoat_private.own_grants() as g
        union all
        select concat_ws(' ', c.relname, c.relrowsecurity, p.polname)
          from pg_policy as p join pg_class as c on c.oid = p.polrelid
         where c.relnamespace = any (runmoat_private.own_schemas())) as l (line)
$$;

-- Takes the lock of every view, and with p_tables_too of every table, or of none. Others take these locks in any order,
-- so waiting for one while holding another can deadlock. Each try ends well within the default deadlock_timeout, and
-- lets through those that have queued behind it.
create or replace function runmoat_private.lock_relations(p_tables_too boolean)
returns void language plpgsql as $$
declare
    v_patience constant text := current_setting('lock_timeout');
    v_give_up_at constant timestamptz := clock_timestamp() + v_patience::interval;
    v_try_ends timestamptz;
    v_relation record;
begin
    loop
        v_try_ends := clock_timestamp() + interval '400 ms';
        begin
            for v_relation in
                select c.oid::regclass as name, c.relowner::regrole as owner from pg_class as c
                 where c.relnamespace = any (runmoat_private.own_schemas())
                   and (c.relkind = 'v' or (c.relkind = 'r' and p_tables_too and c.relname <> 'migrations'))
            loop
                perform set_config(
                    'lock_timeout', greatest(1, ceil(1000 * extract(epoch from v_try_ends - clock_timestamp())))::text,
                    true);
                -- This changes nothing. LOCK would take a view's tables too, and stop the workers.
                execute format('alter table %s owner to %s', v_relation.name, v_relation.owner);
            end loop;
            exit;
        exception when lock_not_available or deadlock_detected then
            if clock_timestamp() > v_give_up_at then
                raise;
            end if;
        end;
        perform pg_sleep(0.2);
    end loop;
    perform set_config('lock_timeout', v_patience, true);
end;
$$;

-- Renames the routines whose signatures are not among p_wanted, so that their names are free while what depends on them
-- is replaced. A public function never loses its name, so one in the schema runmoat with a name that is not wanted is
-- the user's own, and stays. With null, it renames them all.
create or replace function runmoat_private.retire_routines(p_wanted text[])
returns void language plpgsql as $$
declare
    v_routine record;
begin
    for v_routine in
        select r.* from runmoat_private.own_routines() as r
         where p_wanted is null
            or (r.signature <> all (p_wanted)
                and (r.schema <> 'runmoat'
                     or exists (select from unnest(p_wanted) as w where starts_with(w, 'runmoat.' || r.name || '('))))
    loop
        execute format('alter routine %s rename to %I', v_routine.id::regprocedure,
                       left(v_routine.name, 40) || '_retired_' || v_routine.id);
    end loop;
end;
$$;

create or replace function runmoat_private.is_retired(p_id oid, p_name name)
returns boolean language sql immutable
return p_name ~ ('_retired_' || p_id::text || '$');

-- Drops them, and then the tables that a migration has renamed to end in "_retired" because they still depended on
-- those.
-- Nothing of the user's is dropped with them: if something still depends on one, the migration fails and names it.
create or replace function runmoat_private.drop_retired_routines()
returns void language plpgsql as $$
declare
    v_routines constant regprocedure[] := array(select r.id::regprocedure from runmoat_private.own_routines() as r
                                                 where runmoat_private.is_retired(r.id, r.name));
    v_tables constant regclass[] := array(select c.oid::regclass from pg_class as c
                                           where c.relnamespace = 'runmoat_private'::regnamespace and c.relkind = 'r'
                                             and c.relname ~ '_retired$');
    v_detail text;
begin
    if v_routines <> '{}' then
        execute 'drop routine ' || array_to_string(v_routines, ', ');
    end if;
    if v_tables <> '{}' then
        execute 'drop table ' || array_to_string(v_tables, ', ');
    end if;
exception when dependent_objects_still_exist then
    get stacked diagnostics v_detail = pg_exception_detail;
    raise exception 'this version replaces a function that is in use: %',
                    regexp_replace(replace(v_detail, e'\n', '; '), '_retired_[0-9]+', '', 'g')
        using errcode = 'dependent_objects_still_exist', constraint = 'function_in_use',
              hint = 'Nothing was changed. Drop what depends on it, migrate, and make that again.';
end;
$$;
