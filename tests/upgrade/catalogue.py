"""Describes a database's objects in a way that does not depend on the order in which they were made."""

import difflib

import psycopg

# The schema in which the tests put a user's own objects. All others are compared, but the local user's.
USERS_SCHEMA = "app"

# What the queries below may select from. An object's owner has all privileges while its list of them is null.
PREAMBLE = f"""
with schemas as (
    select tableoid, * from pg_namespace
     where nspname !~ '^pg_' and nspname not in ('information_schema', 'runmoat_local', '{USERS_SCHEMA}')),
relations as (select tableoid, * from pg_class where relnamespace in (select oid from schemas)),
routines as (select tableoid, * from pg_proc where pronamespace in (select oid from schemas)),
types as (select tableoid, * from pg_type where typnamespace in (select oid from schemas)),
columns as (
    select * from pg_attribute where attrelid in (select oid from relations) and attnum > 0 and not attisdropped),
access (catalogue, id, number, owner, acl) as (
    select tableoid, oid, 0, nspowner, coalesce(nspacl, acldefault('n', nspowner)) from schemas
    union all
    select tableoid, oid, 0, relowner,
           coalesce(relacl, acldefault(case relkind when 'S' then 's' else 'r' end::"char", relowner))
      from relations where relkind not in ('i', 'c')
    union all select 'pg_class'::regclass, attrelid, attnum, null, attacl from columns where attacl <> '{{}}'
    union all select tableoid, oid, 0, proowner, coalesce(proacl, acldefault('f', proowner)) from routines
    union all select tableoid, oid, 0, typowner, coalesce(typacl, acldefault('T', typowner)) from types)
"""

# Each query gives an object's name, and then the facts about it.
QUERIES = {
    # This one also finds the kinds of object that have no query of their own, such as operators and statistics.
    "object": """
        select o.type || ' ' || o.identity from pg_depend as d, pg_identify_object(d.classid, d.objid, 0) as o
         where d.refclassid = 'pg_namespace'::regclass and d.refobjid in (select oid from schemas)""",
    "privileges": """
        select o.type || ' ' || o.identity, a.owner::regrole::text as owner,
               array(select unnest(a.acl)::text order by 1) as granted
          from access as a, pg_identify_object(a.catalogue, a.id, a.number) as o""",
    "default privileges": """
        select concat_ws(' ', defaclrole::regrole, defaclnamespace::regnamespace, defaclobjtype),
               array(select unnest(defaclacl)::text order by 1) as granted
          from pg_default_acl""",
    "comment": """
        select o.type || ' ' || o.identity, d.description
          from pg_description as d, pg_identify_object(d.classoid, d.objoid, d.objsubid) as o
         where d.objoid >= 16384  -- lower ones came with PostgreSQL""",
    "extension": "select extname, extnamespace::regnamespace::text as schema, extversion from pg_extension",
    # The definition has the signature, defaults, result, attributes, settings and body.
    "routine": """
        select oid::regprocedure::text, case when prokind <> 'a' then pg_get_functiondef(oid) end as definition
          from routines""",
    "view": """
        select oid::regclass::text, reloptions, pg_get_viewdef(oid) as definition
          from relations where relkind in ('v', 'm')""",
    "table": """
        select oid::regclass::text, relpersistence, relreplident, relrowsecurity, relforcerowsecurity,
               array(select unnest(reloptions) order by 1) as options, pg_get_partkeydef(oid) as partitioned_by,
               pg_get_expr(relpartbound, oid) as bounds
          from relations where relkind in ('r', 'p')""",
    "column": """
        select c.attrelid::regclass || '.' || c.attname, format_type(c.atttypid, c.atttypmod) as type, c.attnotnull,
               pg_get_expr(d.adbin, d.adrelid) as default, c.attidentity, c.attgenerated, c.attstorage,
               c.attcompression, c.attstattarget, c.attoptions, c.attcollation::regcollation::text as collation
          from columns as c left join pg_attrdef as d on (d.adrelid, d.adnum) = (c.attrelid, c.attnum)
         where c.attrelid not in (select indexrelid from pg_index)""",
    "constraint": """
        select o.identity, pg_get_constraintdef(c.oid) as definition
          from pg_constraint as c, pg_identify_object(c.tableoid, c.oid, 0) as o
         where c.connamespace in (select oid from schemas)""",
    "index": """
        select indexrelid::regclass::text, pg_get_indexdef(indexrelid) as definition, indisvalid, indisreplident
          from pg_index where indrelid in (select oid from relations)""",
    "trigger": """
        select tgrelid::regclass || '.' || tgname, pg_get_triggerdef(oid) as definition, tgenabled
          from pg_trigger where tgrelid in (select oid from relations) and not tgisinternal""",
    "row policy": "select concat_ws('.', schemaname, tablename, policyname), p.* from pg_policies as p",
    "sequence": """
        select seqrelid::regclass::text, seqtypid::regtype::text, seqstart, seqincrement, seqmin, seqmax, seqcache,
               seqcycle
          from pg_sequence where seqrelid in (select oid from relations)""",
    # A composite type's fields are in order, since its values are built by position.
    "type": """
        select t.oid::regtype::text, t.typtype, format_type(t.typbasetype, t.typtypmod) as base, t.typnotnull,
               t.typdefault,
               array(select e.enumlabel from pg_enum as e where e.enumtypid = t.oid order by e.enumsortorder) as labels,
               array(select c.attname from columns as c join relations as r on r.oid = c.attrelid
                      where r.oid = t.typrelid and r.relkind = 'c' order by c.attnum) as fields
          from types as t""",
    "role": """
        select r.rolname, r.rolsuper, r.rolinherit, r.rolcreaterole, r.rolcreatedb, r.rolcanlogin, r.rolconfig,
               array(select distinct m.roleid::regrole::text from pg_auth_members as m
                      where m.member = r.oid and m.roleid::regrole::text ~ '^runmoat_' order by 1) as member_of
          from pg_roles as r where r.rolname ~ '^runmoat_'""",
}


def read_catalogue(url):
    """Maps names, such as "index SCHEMA.runs_pkey", to descriptions."""
    catalogue = {}
    # With no search path, PostgreSQL writes every name with its schema.
    with psycopg.connect(url, options="-c search_path= -c jit=off") as connection:
        for kind, query in QUERIES.items():
            cursor = connection.execute(PREAMBLE + query)
            labels = [column.name for column in cursor.description[1:]]
            for name, *facts in cursor:
                described = (f"{label}: {fact}" for label, fact in zip(labels, facts, strict=True))
                catalogue[f"{kind} {name}"] = "\n".join(described)
    return catalogue


def differences(fresh, upgraded):
    """One text for each object that differs."""
    found = [f"missing: {name}" for name in sorted(fresh.keys() - upgraded.keys())]
    found += [f"left over: {name}" for name in sorted(upgraded.keys() - fresh.keys())]
    for name in sorted(fresh.keys() & upgraded.keys()):
        if fresh[name] != upgraded[name]:
            sides = fresh[name].splitlines(), upgraded[name].splitlines()
            found.append(
                "\n".join([f"differs: {name}", *difflib.unified_diff(*sides, "fresh", "upgraded", lineterm="")])
            )
    return found


def assert_same_catalogue(fresh_url, upgraded_url):
    found = differences(read_catalogue(fresh_url), read_catalogue(upgraded_url))
    assert not found, "\n".join(found)
