#include "audit/rows.h"

#include <stdlib.h>

/* With this path, no function or operator of the owner's can stand in for PostgreSQL's own. */
#define BEGIN                                                                                                          \
    "set search_path = pg_catalog, pg_temp; set row_security = off; set statement_timeout = 0; set jit = off;"         \
    "set idle_in_transaction_session_timeout = 0; set work_mem = '128MB'; set max_parallel_workers_per_gather = 0;"    \
    "begin isolation level repeatable read read only"

int snapshot_open(struct snapshot *snapshot, const char *url, struct error *err)
{
    *snapshot = (struct snapshot){.url = url, .db = db_connect(url, err)};
    if (snapshot->db && db_script(snapshot->db, BEGIN, err) == 0)
        snapshot->id = db_text(snapshot->db, "select quote_literal(pg_export_snapshot())", DB_NO_ARGS, err);
    return snapshot->id ? 0 : -1;
}

void snapshot_close(struct snapshot *snapshot)
{
    db_close(&snapshot->db);
    mem_release(&snapshot->id);
}

int rows_open(struct rows *rows, const struct snapshot *snapshot, const char *sql, struct error *err)
{
    AUTO_FREE char *begin = mem_printf(BEGIN "; set transaction snapshot %s", snapshot->id);

    rows->db = db_connect(snapshot->url, err);
    if (!rows->db || db_script(rows->db, begin, err) < 0)
        return -1;
    return db_send(rows->db, sql, DB_NO_ARGS) && PQsetSingleRowMode(rows->db) ? 0 : db_check(rows->db, NULL, err);
}

int rows_next(struct rows *rows, struct error *err)
{
    int result;

    PQclear(rows->row);
    rows->row = PQgetResult(rows->db);
    if (PQresultStatus(rows->row) == PGRES_SINGLE_TUPLE)
        return 0;
    result = db_check(rows->db, rows->row, err);
    db_release(&rows->row);
    return result;
}

void rows_close(struct rows *rows)
{
    db_release(&rows->row);
    db_close(&rows->db);
}

int rows_skip_to(struct rows *rows, struct span id, struct error *err)
{
    while (rows->row && span_compare(rows_value(rows, 0), id) < 0)
        if (rows_next(rows, err) < 0)
            return -1;
    return 0;
}
