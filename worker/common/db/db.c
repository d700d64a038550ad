#include "common/db/db.h"

#include "common/log.h"
#include "common/text.h"

#include <pg_config.h>
#include <string.h>

#define CONSTRAINT_VIOLATION_CLASS "23" /* of SQLSTATEs */
#define BINARY_RESULTS 1

/* The URL's comma-separated list for a keyword, with its first items moved to the end. NULL leaves the URL's as it is.
 */
static char *rotated_list(const char *url, const char *keyword, unsigned rotation)
{
    PQconninfoOption *options = rotation > 0 ? PQconninfoParse(url, NULL) : NULL;
    char *list = NULL;

    for (const PQconninfoOption *option = options; option && option->keyword && !list; option++)
        if (option->val && strcmp(option->keyword, keyword) == 0)
            list = mem_string(option->val);
    PQconninfoFree(options);
    for (const char *comma; list && rotation > 0 && (comma = strchr(list, ',')); rotation--) {
        AUTO_FREE char *earlier = list;

        list = mem_printf("%s,%.*s", comma + 1, (int)(comma - earlier), earlier);
    }
    return list;
}

static PGconn *open_connection(const char *url, const char *name, bool primary, bool blocking, unsigned rotation)
{
    AUTO_FREE char *hosts = rotated_list(url, "host", rotation);
    AUTO_FREE char *addresses = rotated_list(url, "hostaddr", rotation);
    AUTO_FREE char *ports = rotated_list(url, "port", rotation);
    /* What comes before dbname is a default that the URL may override. */
    const char *const options[][2] = {
        {"connect_timeout", "10"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "2"},
        {"tcp_user_timeout", "15000"},
        {"dbname", url},
        {"fallback_application_name", name},
        {"client_encoding", "UTF8"},
        {"host", hosts},
        {"hostaddr", addresses},
        {"port", ports},
    };
    const char *keys[COUNT(options) + 2] = {0}, *values[COUNT(options) + 2] = {0};
    size_t count = 0;

    if (primary) {
        keys[count] = "target_session_attrs";
        values[count++] = "read-write";
    }
    for (size_t i = 0; i < COUNT(options); i++, count++) {
        keys[count] = options[i][0];
        values[count] = options[i][1];
    }
    return mem_checked(blocking ? PQconnectdbParams(keys, values, 1) : PQconnectStartParams(keys, values, 1));
}

PGconn *db_start(const char *url, const char *name, unsigned rotation)
{
    return open_connection(url, name, true, false, rotation);
}

static PGconn *if_connected(PGconn *db, struct error *err)
{
    if (PQstatus(db) == CONNECTION_OK)
        return db;
    db_check(db, NULL, err);
    error_wrap(err, "could not connect to the database");
    PQfinish(db);
    return NULL;
}

PGconn *db_connect(const char *url, struct error *err)
{
    return if_connected(open_connection(url, "runmoat", false, true, 0), err);
}

PGconn *db_connect_primary(const char *url, struct error *err)
{
    return if_connected(open_connection(url, "runmoat", true, true, 0), err);
}

static const char *value_in_use(PGconn *db, const PQconninfoOption *option)
{
    if (strcmp(option->keyword, "host") == 0)
        return PQhost(db);
    if (strcmp(option->keyword, "hostaddr") == 0)
        return PQhostaddr(db);
    /* In a list an empty port is the built-in one, but alone it would be PGPORT. */
    if (strcmp(option->keyword, "port") == 0)
        return *PQport(db) ? PQport(db) : DEF_PGPORT_STR;
    return option->val;
}

PGconn *db_connect_beside(PGconn *db, struct error *err)
{
    PQconninfoOption *options = mem_checked(PQconninfo(db));
    size_t count = 0;

    while (options[count].keyword)
        count++;
    AUTO_FREE const char **keys = mem_zeroed((count + 1) * sizeof *keys);
    AUTO_FREE const char **values = mem_zeroed((count + 1) * sizeof *values);

    for (size_t i = 0; i < count; i++) {
        keys[i] = options[i].keyword;
        values[i] = value_in_use(db, &options[i]);
    }
    PGconn *other = mem_checked(PQconnectdbParams(keys, values, 0));

    PQconninfoFree(options);
    return if_connected(other, err);
}

static void log_notice(void *unused, const PGresult *notice)
{
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

    log_info("the database says: %s", message ? message : "");
}

void db_log_notices(PGconn *db)
{
    PQsetNoticeReceiver(db, log_notice, NULL);
}

void db_close(PGconn **db)
{
    PQfinish(*db);
    *db = NULL;
}

void db_release(PGresult **rows)
{
    PQclear(*rows);
    *rows = NULL;
}

int db_check(PGconn *db, const PGresult *rows, struct error *err)
{
    const char *message = PQresultErrorField(rows, PG_DIAG_MESSAGE_PRIMARY);
    const char *hint = PQresultErrorField(rows, PG_DIAG_MESSAGE_HINT);
    const char *detail = PQresultErrorField(rows, PG_DIAG_MESSAGE_DETAIL);
    const char *sqlstate = PQresultErrorField(rows, PG_DIAG_SQLSTATE);
    ExecStatusType status = PQresultStatus(rows);

    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK || status == PGRES_COPY_OUT)
        return 0;
    message = message ? message : PQerrorMessage(db);
    error_set(err, "%.*s", (int)strcspn(message, "\n"), message);
    text_copy(err->sqlstate, sizeof err->sqlstate, sqlstate ? sqlstate : "");
    /* The detail of a violated constraint quotes the row, which may hold a user's content. */
    if (!hint && detail && !span_starts(span_of(err->sqlstate), CONSTRAINT_VIOLATION_CLASS))
        hint = detail;
    return hint ? error_hint(err, "%s", hint) : -1;
}

bool db_send(PGconn *db, const char *sql, struct db_params params)
{
    const char *values[DB_MAX_PARAMS];
    int lengths[DB_MAX_PARAMS], formats[DB_MAX_PARAMS];

    for (int i = 0; i < params.count; i++) {
        values[i] = params.items[i].value.data;
        lengths[i] = (int)params.items[i].value.length;
        formats[i] = params.items[i].binary;
    }
    return PQsendQueryParams(db, sql, params.count, NULL, values, lengths, formats, BINARY_RESULTS) == 1;
}

PGresult *db_query(PGconn *db, const char *sql, struct db_params params, struct error *err)
{
    PGresult *rows = NULL;

    /* The last result is the one that counts: a commit can fail after the rows have come. */
    if (db_send(db, sql, params))
        for (PGresult *next; (next = PQgetResult(db)); rows = next)
            PQclear(rows);
    if (db_check(db, rows, err) < 0)
        db_release(&rows);
    return rows;
}

char *db_text(PGconn *db, const char *sql, struct db_params params, struct error *err)
{
    AUTO_ROWS *rows = db_query(db, sql, params, err);

    return !rows ? NULL : mem_string(PQntuples(rows) > 0 ? PQgetvalue(rows, 0, 0) : "");
}

cJSON *db_json(PGconn *db, const char *sql, struct db_params params, struct error *err)
{
    AUTO_FREE char *text = db_text(db, sql, params, err);

    return text ? json_parse(text[0] ? text : "null", err) : NULL;
}

int db_run(PGconn *db, const char *sql, struct db_params params, struct error *err)
{
    AUTO_ROWS *rows = db_query(db, sql, params, err);

    return rows ? 0 : -1;
}

int db_script(PGconn *db, const char *sql, struct error *err)
{
    AUTO_ROWS *rows = PQexec(db, sql);

    return db_check(db, rows, err);
}

struct span db_value(const PGresult *rows, int row, int column)
{
    if (PQgetisnull(rows, row, column))
        return (struct span){0};
    return (struct span){PQgetvalue(rows, row, column), (size_t)PQgetlength(rows, row, column)};
}

int64_t db_integer(const PGresult *rows, int row, int column)
{
    return db_decode_integer(db_value(rows, row, column));
}

int64_t db_decode_integer(struct span bytes)
{
    uint64_t value = bytes.length > 0 && (signed char)bytes.data[0] < 0 ? UINT64_MAX : 0;

    for (size_t i = 0; i < bytes.length; i++)
        value = value << 8 | (unsigned char)bytes.data[i];
    return (int64_t)value;
}
