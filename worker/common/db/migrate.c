#include "common/db/migrate.h"

#include "common/assets.h"
#include "common/crypto.h"
#include "common/text.h"

#include <string.h>

#define MIGRATIONS "schema/"
#define FUNCTIONS "functions/"
#define OWN_FUNCTIONS FUNCTIONS "private/migrate.sql"

/* The table lock, not an advisory one that any role could take, keeps two migrations apart. */
static const char BEGIN[] =
    "begin isolation level read committed;"
    "set local lock_timeout = '10s'; set local search_path = pg_catalog, pg_temp;"
    "set local client_min_messages = warning; set local standard_conforming_strings = on;"
    "set local statement_timeout = 0; set local quote_all_identifiers = off; set local jit = off;"
    "create schema if not exists runmoat_private;"
    "create table if not exists runmoat_private.migrations ("
    "    number int primary key, name text not null, sha256 text not null, applied_at timestamptz default now());"
    "lock table runmoat_private.migrations in share row exclusive mode";

/* Row 0 of the migrations table stands for the functions and the privileges. */
static const char RECORD[] = "insert into runmoat_private.migrations (number, name, sha256) values ($1, $2, $3)"
                             " on conflict (number) do update set sha256 = excluded.sha256, applied_at = now()";

static bool is_migration(const struct asset *asset)
{
    return span_starts(span_of(asset->name), MIGRATIONS);
}

int migrate_version(void)
{
    int count = 0;

    for (const struct asset *asset = assets; asset->name; asset++)
        count += is_migration(asset);
    return count;
}

int migrate_compare(int64_t installed, struct error *err)
{
    if (installed == migrate_version())
        return 0;
    error_set(err, "the database has schema version %d, and this runmoat is too %s for it: it has version %d",
              (int)installed, installed > migrate_version() ? "old" : "new", migrate_version());
    return error_hint(err, installed > migrate_version() ? "Upgrade runmoat." : "Run \"runmoat migrate\".");
}

int migrate_check(PGconn *db, struct error *err)
{
    AUTO_ROWS *rows = db_query(db, "select runmoat.schema_version()", DB_NO_ARGS, err);

    if (rows)
        return migrate_compare(db_integer(rows, 0, 0), err);
    if (strcmp(err->sqlstate, "42501") == 0) {
        struct error ignored;
        /* Behind a pooler, the name in the URL may be no role's. */
        AUTO_FREE char *role = db_text(db, "select quote_ident(session_user)", DB_NO_ARGS, &ignored);

        return error_hint(err,
                          "Ask an administrator to run: grant runmoat_user to %s; or, if the database was "
                          "restored without its privileges, \"runmoat migrate\".",
                          role ? role : PQuser(db));
    }
    return error_hint(err, "If runmoat is not installed in this database, run \"runmoat init\".");
}

static int check_server(PGconn *db, struct error *err)
{
    const char *encoding = PQparameterStatus(db, "server_encoding");

    if (PQserverVersion(db) < 150000)
        return error_set(err, "PostgreSQL %d is too old: runmoat needs 15 or later", PQserverVersion(db) / 10000);
    if (!encoding || strcmp(encoding, "UTF8") != 0) {
        error_set(err, "the database's encoding is %s, and runmoat needs UTF8", encoding ? encoding : "unknown");
        return error_hint(err, "Use: create database runmoat encoding 'UTF8' template template0;");
    }
    return 0;
}

/* Returns the number of the last migration that was applied, or -1 if that is one that this binary does not know. */
static int installed_version(PGconn *db, struct error *err)
{
    AUTO_ROWS *rows = db_query(db, "select max(number) from runmoat_private.migrations", DB_NO_ARGS, err);

    if (!rows)
        return -1;
    return db_integer(rows, 0, 0) > migrate_version() ? migrate_compare(db_integer(rows, 0, 0), err)
                                                      : (int)db_integer(rows, 0, 0);
}

/* Returns 1 if the text is due, and records it as applied; 0 if it was applied before. */
static int record(PGconn *db, int number, const char *name, struct span text, struct error *err)
{
    AUTO_FREE char *key = mem_printf("%d", number);
    AUTO_FREE char *stored =
        db_text(db, "select sha256 from runmoat_private.migrations where number = $1", DB_ARGS(DB_TEXT(key)), err);
    char digest[SHA256_HEX_SIZE];

    crypto_sha256_hex(&text, 1, digest);
    if (!stored)
        return -1;
    if (strcmp(stored, digest) == 0)
        return 0;
    if (stored[0] && number > 0) {
        error_set(err, "the database was made with a different %s", name);
        return error_hint(err, "Use the build of runmoat that made it, or a new database. For the local stack, run "
                               "\"runmoat down\" and move its state folder away.");
    }
    return db_run(db, RECORD, DB_ARGS(DB_TEXT(key), DB_TEXT(name), DB_TEXT(digest)), err) < 0 ? -1 : 1;
}

/* The same for the functions: they are due if their text has changed, or the catalogue is not as they left it. */
static int record_functions(PGconn *db, struct error *err)
{
    AUTO_FREE char *catalogue = db_text(db, "select runmoat_private.describe_catalogue()", DB_NO_ARGS, err);
    AUTO_BUF everything = {0};

    if (!catalogue)
        return -1;
    for (const struct asset *asset = assets; asset->name; asset++)
        buf_add(&everything, span_of(asset->text));
    buf_add(&everything, span_of(catalogue));
    return record(db, 0, "functions", buf_span(&everything), err);
}

static int apply(PGconn *db, const char *name, struct error *err)
{
    return db_script(db, asset_text(name), err) < 0 ? error_wrap(err, "%s", name) : 0;
}

static int apply_migrations(PGconn *db, struct error *err)
{
    int number = 0;

    for (const struct asset *asset = assets; asset->name; asset++) {
        int due = is_migration(asset) ? record(db, ++number, asset->name, span_of(asset->text), err) : 0;

        if (due < 0 || (due && apply(db, asset->name, err) < 0))
            return -1;
    }
    return 0;
}

static int apply_functions(PGconn *db, struct error *err)
{
    for (const struct asset *asset = assets; asset->name; asset++)
        if (span_starts(span_of(asset->name), FUNCTIONS) && apply(db, asset->name, err) < 0)
            return -1;
    return 0;
}

/*
 * Renames the functions that this version does not have, or has with other arguments, for dropping later. The others
 * are replaced in place, so that users' views and triggers on them survive. To learn which are which, it renames them
 * all, applies this version's, notes their signatures, and rolls that back.
 */
static int retire_functions(PGconn *db, struct error *err)
{
    AUTO_FREE char *wanted = NULL;

    if (db_script(db, "savepoint trial; select runmoat_private.retire_routines(null)", err) < 0 ||
        apply_functions(db, err) < 0)
        return -1;
    wanted = db_text(db,
                     "select array_agg(signature)::text from runmoat_private.own_routines()"
                     " where not runmoat_private.is_retired(id, name)",
                     DB_NO_ARGS, err);
    if (!wanted || db_script(db, "rollback to trial", err) < 0)
        return -1;
    return db_run(db, "select runmoat_private.retire_routines($1)", DB_ARGS(DB_TEXT(wanted)), err);
}

static int install_data(PGconn *db, struct error *err)
{
    AUTO_BUF languages = {0};

    for (const struct asset *asset = assets; asset->name; asset++)
        if (span_ends(span_of(asset->name), "/language.json"))
            buf_printf(&languages, "%c%s", languages.length > 0 ? ',' : '[', asset->text);
    buf_add(&languages, span_of("]"));
    return db_run(db, "select runmoat_private.install($1)", DB_ARGS(DB_TEXT(languages.data)), err);
}

/* Returns 1 if it changed anything, 0 if not, or -1. Locks wait for readers, so it takes none unless it must. */
static int bring_up_to_date(PGconn *db, struct error *err)
{
    int installed = installed_version(db, err);
    int due = installed < 0 || apply(db, OWN_FUNCTIONS, err) < 0 ? -1 : record_functions(db, err);
    bool tables_change = installed < migrate_version();

    if (due < 0)
        return -1;
    if (!due && !tables_change)
        return apply_migrations(db, err); /* only to check that they are this binary's */
    if (db_run(db, "select runmoat_private.lock_relations($1)", DB_ARGS(DB_TEXT(tables_change ? "t" : "f")), err) < 0 ||
        apply_migrations(db, err) < 0 || (installed > 0 && retire_functions(db, err) < 0) ||
        apply_functions(db, err) < 0 || db_script(db, "select runmoat_private.drop_retired_routines()", err) < 0 ||
        install_data(db, err) < 0 || record_functions(db, err) < 0)
        return -1;
    return 1;
}

int migrate_run(PGconn *db, bool *changed, struct error *err)
{
    struct error ignored;
    int result = check_server(db, err) < 0 || db_script(db, BEGIN, err) < 0 ? -1 : bring_up_to_date(db, err);

    *changed = result > 0;
    if (result >= 0 && db_script(db, "commit", err) == 0)
        return 0;
    if (PQtransactionStatus(db) != PQTRANS_IDLE)
        db_script(db, "rollback", &ignored);
    if (strcmp(err->sqlstate, "42501") == 0)
        error_hint(err, "Connect as the role that installed runmoat. To install, a role needs CREATE on the database "
                        "and CREATEROLE.");
    if (strcmp(err->sqlstate, "55P03") == 0)
        error_hint(err, "An open transaction holds a lock. Nothing was changed; try again.");
    return error_wrap(err, "could not migrate");
}
