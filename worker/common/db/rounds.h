/*
 * A connection that repeats one query: after each NOTIFY, and on a slow timer in case one was lost. One execution is a
 * round. Notifications that come during a round cause one more. After several rounds that found nothing it pauses
 * between them, because any role can send NOTIFY, and must not be able to keep the database busy.
 */
#pragma once

#include "common/db/link.h"

struct rounds;

struct rounds_events {
    /* Calls rounds_send, unless there is nothing to ask about; polling then stops until the next notification. */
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
