#include "cli/stack/roles.h"

#include "cli/stack/plain_password.h"

#include <string.h>

#define INSUFFICIENT_PRIVILEGE "42501"
#define FIRST_SERVER_THAT_NEEDS_ADMIN_OPTION 160000

/* The statement that lets this role grant those of runmoat's that it cannot, or null. It gives none of their rights. */
static const char MISSING_ADMIN_OPTION[] =
    "select 'grant ' || string_agg(rolname, ', ' order by rolname)"
    "       || format(' to %I with admin true, inherit false, set false;', current_user)"
    "  from pg_roles where rolname ~ '^runmoat_(user|auditor|admin|worker|notary|bridge|dashboard|agent|monitor)$'"
    "   and not pg_has_role(oid, 'member with admin option')";

/* Runs the statement that a query returns, which leaves all quoting to PostgreSQL. */
static int run_generated(PGconn *db, const char *query, struct db_params params, struct error *err)
{
    AUTO_FREE char *statement = db_text(db, query, params, err);

    return statement ? db_script(db, statement[0] ? statement : "select", err) : -1;
}

/* Roles belong to the server, and from PostgreSQL 16 CREATEROLE grants only those that it made or was given. */
static int check_admin_option(PGconn *db, struct error *err)
{
    AUTO_FREE char *remedy = PQserverVersion(db) < FIRST_SERVER_THAT_NEEDS_ADMIN_OPTION
                                 ? mem_string("")
                                 : db_text(db, MISSING_ADMIN_OPTION, DB_NO_ARGS, err);

    if (!remedy || !remedy[0])
        return remedy ? 0 : -1;
    error_set(err, "another role made runmoat's roles on this server, and this one lacks ADMIN OPTION on them");
    return error_hint(err, "Have that role, or a superuser, run this, and try again: %s", remedy);
}

int roles_check_before_installing(const struct administrator *admin, struct error *err)
{
    AUTO_ROWS *rows = db_query(admin->db,
                               "select to_regnamespace('runmoat') is not null, rolcreaterole or rolsuper"
                               "  from pg_roles where rolname = current_user",
                               DB_NO_ARGS, err);

    if (!rows || db_integer(rows, 0, 0))
        return rows ? 0 : -1;
    if (db_integer(rows, 0, 1))
        return check_admin_option(admin->db, err);
    error_set(err, "the role %s cannot make logins", admin->role);
    return error_hint(err, "To install, a role needs CREATE on the database and CREATEROLE.");
}

/* The server is given a SCRAM verifier, and so never sees the password, unless it refuses one. */
static int create_login(const struct administrator *admin, const char *name, const char *password, struct error *err)
{
    char *verifier = mem_checked(PQencryptPasswordConn(admin->db, password, name, "scram-sha-256"));
    int result = run_generated(admin->db, "select format('create role %I login password %L', $1::text, $2::text)",
                               DB_ARGS(DB_TEXT(name), DB_TEXT(verifier)), err);

    PQfreemem(verifier);
    return result < 0 && plain_password_is_demanded(err) ? plain_password_create_login(admin, name, password, err)
                                                         : result;
}

char *roles_make_login(const struct administrator *admin, const char *plain_name, const char *password,
                       struct error *err)
{
    char *name = db_text(admin->db,
                         "select $1 || case when to_regrole($1) is null then ''"
                         "                  else '_' || left(gen_random_uuid()::text, 8) end",
                         DB_ARGS(DB_TEXT(plain_name)), err);

    if (name && create_login(admin, name, password, err) < 0)
        mem_release(&name);
    return name;
}

void roles_drop_login(const struct administrator *admin, const char *name)
{
    struct error ignored;

    run_generated(admin->db,
                  "select format('revoke connect on database %I from %2$I; drop role %2$I', current_database(),"
                  "              $1::name)",
                  DB_ARGS(DB_TEXT(name)), &ignored);
}

/* The member is always named: "grant … to current_user" crashes some of Supabase's servers. */
int roles_grant(const struct administrator *admin, const char *role, const char *member, struct error *err)
{
    if (run_generated(admin->db,
                      "select case when pg_has_role($2, $1, 'usage') then 'select'"
                      "            else format('grant %I to %I', $1::name, $2::name) end"
                      "       || format('; grant connect on database %I to %I', current_database(), $2::name)",
                      DB_ARGS(DB_TEXT(role), DB_TEXT(member)), err) == 0)
        return 0;
    if (strcmp(err->sqlstate, INSUFFICIENT_PRIVILEGE) == 0)
        check_admin_option(admin->db, err);
    return error_wrap(err, "could not grant %s to %s", role, member);
}

/*
 * The default search_path begins with a schema of the user's name. CREATE on public would instead let the user plant
 * functions in the administrator's path. The administrator joins the role so that its backups can read the tables.
 */
int roles_give_schema(PGconn *db, const char *role, struct error *err)
{
    return run_generated(db,
                         "select format('grant %1$I to %2$I; create schema authorization %1$I', $1::name, session_user)"
                         " where not exists (select from pg_namespace where nspname = $1)",
                         DB_ARGS(DB_TEXT(role)), err);
}
