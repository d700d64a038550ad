#include "verifier/rows.h"

#include <string.h>

/*
 * Binary COPY sends a header, and then the rows. A row is its number of values, and then each value's length and bytes.
 * A number of values of -1, alone, is the trailer.
 */
#define COPY_HEAD_BYTES 19
#define COUNT_BYTES 2
#define LENGTH_BYTES 4
#define NULL_LENGTH "\xff\xff\xff\xff"

/* With this search_path, no function or operator of the database's owner can be called in place of PostgreSQL's own. */
#define BEGIN                                                                                                          \
    "set search_path = pg_catalog, pg_temp; set row_security = on; set statement_timeout = 0; set jit = off;"          \
    "set idle_in_transaction_session_timeout = 0; set work_mem = '128MB'; set max_parallel_workers_per_gather = 0;"    \
    "set standard_conforming_strings = on; set quote_all_identifiers = off;"                                           \
    "begin isolation level repeatable read read only"

int snapshot_open(struct snapshot *snapshot, const char *url, struct error *err)
{
    *snapshot = (struct snapshot){.db = db_connect(url, err)};
    if (snapshot->db && db_script(snapshot->db, BEGIN, err) == 0)
        snapshot->id = db_text(snapshot->db, "select quote_literal(pg_export_snapshot())", DB_NO_ARGS, err);
    return snapshot->id ? 0 : -1;
}

void snapshot_close(struct snapshot *snapshot)
{
    db_close(&snapshot->db);
    mem_release(&snapshot->id);
}

PGconn *snapshot_join(const struct snapshot *snapshot, struct error *err)
{
    AUTO_FREE char *begin = mem_printf(BEGIN "; set transaction snapshot %s", snapshot->id);
    PGconn *db = db_connect_beside(snapshot->db, err);

    if (db && db_script(db, begin, err) < 0)
        db_close(&db);
    return db;
}

int rows_open(struct rows *rows, const struct snapshot *snapshot, const char *sql, struct error *err)
{
    AUTO_FREE char *copy = mem_printf("copy (%s) to stdout (format binary)", sql);

    rows->db = snapshot_join(snapshot, err);
    if (!rows->db)
        return -1;
    /* COPY costs far less for each row than libpq's single-row mode. rows_next reads the reply. */
    return PQsendQuery(rows->db, copy) ? 0 : db_check(rows->db, NULL, err);
}

static int take_result(struct rows *rows, struct error *err)
{
    AUTO_ROWS *result = PQgetResult(rows->db);

    return db_check(rows->db, result, err);
}

static bool split_row(struct rows *rows, struct span rest)
{
    int64_t count = rest.length < COUNT_BYTES ? -1 : db_decode_integer((struct span){rest.data, COUNT_BYTES});

    if (count < 0 || count > MOST_COLUMNS)
        return false;
    rest = (struct span){rest.data + COUNT_BYTES, rest.length - COUNT_BYTES};
    for (int i = 0; i < count; i++) {
        rows->values[i] = (struct span){0};
        if (rest.length >= LENGTH_BYTES && memcmp(rest.data, NULL_LENGTH, LENGTH_BYTES) == 0)
            rest = (struct span){rest.data + LENGTH_BYTES, rest.length - LENGTH_BYTES};
        else if (!span_take_sized(&rest, &rows->values[i]))
            return false;
    }
    /* End each value with a NUL, in place. That overwrites the next length, which has been read, or libpq's own NUL. */
    for (int i = 0; i < count; i++)
        if (rows->values[i].data)
            rows->row[rows->values[i].data - rows->row + (ptrdiff_t)rows->values[i].length] = '\0';
    return true;
}

static void release_row(struct rows *rows)
{
    PQfreemem(rows->row);
    rows->row = NULL;
}

int rows_next(struct rows *rows, struct error *err)
{
    size_t head = rows->begun ? 0 : COPY_HEAD_BYTES;
    int length;

    release_row(rows);
    if (!rows->begun && take_result(rows, err) < 0)
        return -1;
    rows->begun = true;
    length = PQgetCopyData(rows->db, &rows->row, 0);
    if (length == (int)head + COUNT_BYTES) { /* the trailer */
        release_row(rows);
        length = PQgetCopyData(rows->db, &rows->row, 0);
    }
    if (length == -1)
        return take_result(rows, err);
    if (length < 0)
        return db_check(rows->db, NULL, err);
    if ((size_t)length < head || !split_row(rows, (struct span){rows->row + head, (size_t)length - head}))
        return error_set(err, "the database sent a malformed row");
    return 0;
}

void rows_close(struct rows *rows)
{
    release_row(rows);
    db_close(&rows->db);
}
