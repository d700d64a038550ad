/*
 * A connection that asks the same question whenever a notification says that the answer may have changed, and slowly
 * besides. Hints that come during a round merge into the next. After a round that found nothing it rests, so that
 * forged hints cannot keep the database busy.
 */
#pragma once

#include "common/db/link.h"

struct rounds;

struct rounds_events {
    /* Calls rounds_send, unless there is nothing to ask about; polling then stops until the next hint. */
    void (*ask)(void *owner);
    /* Gets the rows, or NULL after a failure. Returns whether they held anything new. */
    bool (*answer)(void *owner, const PGresult *rows);
};

/* setup must LISTEN. The strings must outlive it. */
struct rounds *rounds_open(uv_loop_t *loop, const char *url, const char *name, const char *setup,
                           const struct rounds_events *events, void *owner);
void rounds_send(struct rounds *rounds, const char *sql, struct db_params params);
void rounds_wake(struct rounds *rounds);

/* Drops a round in flight, with no answer. */
void rounds_close(struct rounds *rounds);
