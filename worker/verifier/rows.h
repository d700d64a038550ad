/* A query's rows, one at a time, from one snapshot that several connections share. */
#pragma once

#include "common/db/db.h"

#define MOST_COLUMNS 8

struct snapshot {
    PGconn *db; /* keeps it alive, and serves small queries */
    char *id;
};

/* Starts as {0}. */
struct rows {
    PGconn *db;
    char *row;                        /* the current one; NULL after the last */
    struct span values[MOST_COLUMNS]; /* each is followed by a NUL */
    bool begun;
};

#define AUTO_STREAM __attribute__((cleanup(rows_close))) struct rows

int snapshot_open(struct snapshot *snapshot, const char *url, struct error *err);
void snapshot_close(struct snapshot *snapshot);

/* Another connection, in a transaction that has the snapshot; or NULL. */
PGconn *snapshot_join(const struct snapshot *snapshot, struct error *err);

/* Sends the query. Call rows_next for the first row too. */
int rows_open(struct rows *rows, const struct snapshot *snapshot, const char *sql, struct error *err);
int rows_next(struct rows *rows, struct error *err);

void rows_close(struct rows *rows);

static inline struct span rows_value(const struct rows *rows, int column)
{
    return rows->values[column];
}

static inline int64_t rows_integer(const struct rows *rows, int column)
{
    return db_decode_integer(rows->values[column]);
}

/* Whether there is a row, and its first column is this id. */
static inline bool rows_are_at(const struct rows *rows, struct span id)
{
    return rows->row && span_equal(rows_value(rows, 0), id);
}
