/* A query's rows, one at a time, from one snapshot that several connections share. */
#pragma once

#include "db/db.h"

struct snapshot {
    const char *url;
    PGconn *db; /* keeps it alive, and serves small queries */
    char *id;
};

/* Starts as {0}. */
struct rows {
    PGconn *db;
    PGresult *row; /* the current one, as row 0; NULL after the last */
};

#define AUTO_STREAM __attribute__((cleanup(rows_close))) struct rows

int snapshot_open(struct snapshot *snapshot, const char *url, struct error *err);
void snapshot_close(struct snapshot *snapshot);

/* Sends the query. Call rows_next for the first row too. */
int rows_open(struct rows *rows, const struct snapshot *snapshot, const char *sql, struct error *err);
int rows_next(struct rows *rows, struct error *err);

/* Moves past the rows whose first column sorts before this id. */
int rows_skip_to(struct rows *rows, struct span id, struct error *err);

void rows_close(struct rows *rows);

static inline struct span rows_value(const struct rows *rows, int column)
{
    return db_value(rows->row, 0, column);
}

static inline int64_t rows_integer(const struct rows *rows, int column)
{
    return db_integer(rows->row, 0, column);
}

/* Whether there is a row, and its first column is this id. */
static inline bool rows_are_at(const struct rows *rows, struct span id)
{
    return rows->row && span_equal(rows_value(rows, 0), id);
}
