/* Requests that wait for a run or an execution to end. They hold no connection to the database meanwhile. */
#pragma once

#include "common/crypto.h"

#include <sys/queue.h>
#include <uv.h>

struct wait {
    TAILQ_ENTRY(wait) link;
    char id[UUID_SIZE];
    int64_t until_ms;
    void (*done)(struct wait *wait, bool stopping); /* called once, after it has been removed */
};

struct waits *waits_open(uv_loop_t *loop, const char *database_url);

/* Calls wait->done when wait->id has ended, or at wait->until_ms, whichever is first. */
void waits_add(struct waits *waits, struct wait *wait);
void waits_remove(struct waits *waits, struct wait *wait);
void waits_close(struct waits *waits);
