#include "common/db/db.h"

#include "common/log.h"
#include "common/text.h"

#include <string.h>

#define CONSTRAINT_VIOLATION_CLASS "23" /* of SQLSTATEs */
#define BINARY_RESULTS 1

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

/* libpq writes a line for each host that it tried, and indents its advice. This joins the former. */
static char *connection_failures(PGconn *db)
{
    struct span rest = span_of(PQerrorMessage(db)), previous = {0};
    struct buf joined = {0};

    for (struct span line; span_next_line(&rest, &line);) {
        if (line.length == 0 || line.data[0] == '\t' || span_equal(line, previous))
            continue;
        buf_printf(&joined, "%s%.*s", joined.length > 0 ? "; " : "", (int)line.length, line.data);
        previous = line;
    }
    return joined.data ? joined.data : mem_string("");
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
    AUTO_FREE char *failures = message ? NULL : connection_failures(db);

    message = message ? message : failures;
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
