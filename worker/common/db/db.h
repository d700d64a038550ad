/* PostgreSQL through libpq, blocking. Values always travel as parameters. Results are in binary form. */
#pragma once

#include "common/json.h"

#include <libpq-fe.h>

#define AUTO_DB __attribute__((cleanup(db_close))) PGconn
#define AUTO_ROWS __attribute__((cleanup(db_release))) PGresult

#define DB_MAX_PARAMS 24

/*
 * Whatever the database's defaults are, a service's writes are durable and see the latest rows. One that is frozen or
 * cut off while a reply is on its way loses its connection, and so its locks.
 */
#define DB_SERVICE_SESSION                                                                                             \
    "set default_transaction_isolation = 'read committed'; set statement_timeout = '50s';"                             \
    "set datestyle = iso; set tcp_user_timeout = '10s';"                                                               \
    "set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 2;"                                                   \
    "select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'"

struct db_param {
    struct span value;
    bool binary;
};

/* A value that PostgreSQL parses as its parameter's type; NULL is SQL's null. */
#define DB_TEXT(text) ((struct db_param){span_of(text), false})
#define DB_BYTES(span) ((struct db_param){span, true})

struct db_params {
    const struct db_param *items;
    int count;
};

#define DB_ARGS(...) ((struct db_params){(struct db_param[]){__VA_ARGS__}, COUNT(((struct db_param[]){__VA_ARGS__}))})
#define DB_NO_ARGS ((struct db_params){0})

/*
 * Starts connecting to the primary. Never NULL: ask PQstatus. name goes in application_name. libpq applies no timeout
 * here, and so never gets past a silent host: "rotation" moves that many of the URL's hosts to the end of its list.
 */
PGconn *db_start(const char *url, const char *name, unsigned rotation);

/* Takes the first host that can be written to, whatever target_session_attrs says. An error names every host tried. */
PGconn *db_connect_primary(const char *url, struct error *err);

/*
 * For a command that may only read. It too takes the primary, unless target_session_attrs asks for another. If only a
 * read-only server answers it takes that, and says on stderr why each host was passed over.
 */
PGconn *db_connect(const char *url, struct error *err);

/* The error's code when one of those two fails for lack of a password. */
#define DB_NEEDS_PASSWORD "needs_password"

/* Another connection like this one, to the very host and address that it reached. */
PGconn *db_connect_beside(PGconn *db, struct error *err);

bool db_is_read_only(PGconn *db);

/*
 * The options, as conninfo.h has them, with which another user could make this connection again: those of its URL, and
 * what libpq took from variables, a service file and a password file. The caller frees them.
 */
cJSON *db_options(PGconn *db, const char *url);

/* Replaces the options' hosts with the very host and address that the connection reached. */
void db_pin_host(PGconn *db, cJSON *options);

/*
 * Whether these options say sslrootcert=system to a libpq before 16, which takes that for a missing file and verifies
 * nothing. It must be given conninfo_system_authorities and verify-full instead, as the functions above do.
 */
bool db_must_name_authorities(const cJSON *options);

/* Sends the server's notices to the log, where libpq would print them as plain lines. db may be NULL. */
void db_log_notices(PGconn *db);
void db_close(PGconn **db);
void db_release(PGresult **rows);

/* Sends a statement without waiting. False if the connection is broken. */
bool db_send(PGconn *db, const char *sql, struct db_params params);

/* Returns the rows, or NULL. */
PGresult *db_query(PGconn *db, const char *sql, struct db_params params, struct error *err);

/* Returns the first column of the first row, which must be of a text type, or NULL. SQL's null, or no row, is "". */
char *db_text(PGconn *db, const char *sql, struct db_params params, struct error *err);

/* The same, for a column of type json. No row is JSON's null. */
cJSON *db_json(PGconn *db, const char *sql, struct db_params params, struct error *err);

int db_run(PGconn *db, const char *sql, struct db_params params, struct error *err);

/* Runs any number of statements that take no parameters. */
int db_script(PGconn *db, const char *sql, struct error *err);

/* Returns 0 for a good result. Otherwise fills the error from it, or from the connection if it is NULL. */
int db_check(PGconn *db, const PGresult *rows, struct error *err);

struct span db_value(const PGresult *rows, int row, int column);

/* For int2, int4, int8 and boolean. Null is 0. */
int64_t db_integer(const PGresult *rows, int row, int column);
int64_t db_decode_integer(struct span bytes);
