#include "cli/stack/plain_password.h"

#include "common/db/conninfo.h"

#include <string.h>

/*
 * A server may log any statement and its parameters, but never the data of a COPY. So the password travels as that.
 * The handler keeps the statement that it goes into out of an error's context, which is logged too.
 */
static const char RECEIVE[] = "begin;"
                              "create temporary table new_login (name text, password text) on commit drop;"
                              "copy pg_temp.new_login from stdin";
static const char CREATE[] =
    "do $$ declare v_login record; begin"
    "    if exists (select from pg_settings where name = 'pg_stat_statements.track' and setting = 'all') then"
    "        raise 'pg_stat_statements would record the password' using hint = 'Set its track to top meanwhile.';"
    "    end if;"
    "    select * into strict v_login from pg_temp.new_login;"
    "    begin"
    "        execute format('create role %I login password %L', v_login.name, v_login.password);"
    "    exception when others or query_canceled then"
    "        raise '%', replace(sqlerrm, v_login.password, '...') using errcode = sqlstate;"
    "    end;"
    "end $$; commit";

/*
 * The refusal has no SQLSTATE of its own. Neon's is XX000, with "Neon only supports being given plaintext passwords";
 * the extension credcheck says "password type is not a plain text".
 */
bool plain_password_is_demanded(const struct error *refusal)
{
    const char *message = refusal->message;

    return refusal->sqlstate[0] && strcasestr(message, "password") &&
           (strcasestr(message, "plaintext") || strcasestr(message, "plain text"));
}

/* Encryption alone is not enough: under sslmode=require, whoever answers could ask for the password. */
static bool is_private(const struct administrator *admin)
{
    const char *address = PQhostaddr(admin->db);

    if (PQsslInUse(admin->db) && (conninfo_is(admin->options, "sslmode", "verify-full") ||
                                  conninfo_is(admin->options, "channel_binding", "require")))
        return true;
    if (!address[0])
        return PQhost(admin->db)[0] == '/';
    return strcmp(address, "127.0.0.1") == 0 || strcmp(address, "::1") == 0;
}

/* Channel binding proves that the other end of the TLS link is a server that knows the administrator's password. */
static PGconn *connect_with_binding(const struct administrator *admin, struct error *err)
{
    AUTO_JSON *options = mem_checked(cJSON_Duplicate(admin->options, true));
    AUTO_FREE char *url = NULL;
    PGconn *db;

    db_pin_host(admin->db, options);
    conninfo_set(options, "channel_binding", "require");
    url = conninfo_url(options);
    db = db_connect_primary(url, err);
    if (db && db_script(db, "set search_path = pg_catalog, pg_temp", err) == 0)
        return db;
    db_close(&db);
    error_set(err, "the server wants each new password in plain text, and this connection is not safe for that");
    error_hint(err, "Add sslmode=verify-full to the URL, with sslrootcert=system or the file of its authority.");
    return NULL;
}

/* Neither the name nor the password has a character that COPY would need escaped. */
static int send_login(PGconn *db, const char *name, const char *password, struct error *err)
{
    AUTO_FREE char *row = mem_printf("%s\t%s\n", name, password);
    AUTO_ROWS *begun = PQexec(db, RECEIVE);
    AUTO_ROWS *copied = NULL;

    if (PQresultStatus(begun) != PGRES_COPY_IN)
        return db_check(db, begun, err);
    if (PQputCopyData(db, row, (int)strlen(row)) == 1 && PQputCopyEnd(db, NULL) == 1)
        copied = PQgetResult(db);
    return db_check(db, copied, err);
}

int plain_password_create_login(const struct administrator *admin, const char *name, const char *password,
                                struct error *err)
{
    AUTO_DB *bound = is_private(admin) ? NULL : connect_with_binding(admin, err);
    PGconn *db = is_private(admin) ? admin->db : bound;
    struct error ignored;

    if (!db)
        return -1;
    if (send_login(db, name, password, err) == 0 && db_script(db, CREATE, err) == 0)
        return 0;
    db_script(db, "rollback", &ignored);
    return -1;
}
