/* A query's rows, one at a time, from one snapshot that several connections share. */
#pragma once

#include "common/db/db.h"

#define MOST_COLUMNS 40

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

/* Sends the query. Call rows_next for the first row too. */
int rows_open(struct rows *rows, const struct snapshot *snapshot, const char *sql, struct error *err);
int rows_next(struct rows *rows, struct error *err);

/* Moves past the rows whose first column sorts before this id. */
int rows_skip_to(struct rows *rows, struct span id, struct error *err);

void rows_close(struct rows *rows);

static inline struct span rows_value(const struct rows *rows, int column)
{
    return rows->values[column];
}

/* Null is "". */
static inline const char *rows_text(const struct rows *rows, int column)
{
    return rows->values[column].data ? rows->values[column].data : "";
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
