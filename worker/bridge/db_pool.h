/* The connections on which the bridge calls runmoat_bridge.serve. Each call is one transaction. */
#pragma once

#include "common/db/link.h"

#include <sys/queue.h>

/* The columns of the one row that a call returns. */
enum {
    SERVE_STATUS,  /* an HTTP status. 100 asks the bridge to open the archives that the body lists, and to call again */
    SERVE_HEADERS, /* a JSON object */
    SERVE_BODY,
    SERVE_WAIT_FOR, /* if not null, there is no answer yet: call again once this run or execution has ended, */
    SERVE_AFTER_MS, /* or after this long, */
    SERVE_RESUME,   /* with this JSON as the envelope's "resume" */
};

struct db_pool_call {
    TAILQ_ENTRY(db_pool_call) link;
    int64_t queued_ms;
    struct span envelope_text, body; /* the arguments; they must last until the reply */
    link_reply *reply;               /* called exactly once, later, with this struct as its owner */
};

struct db_pool *db_pool_open(uv_loop_t *loop, const char *database_url, size_t count);

/* Queues the call for the next idle connection. It fails if none becomes idle within a few seconds. */
void db_pool_send(struct db_pool *pool, struct db_pool_call *call);

/* Whether every one of its connections has failed, and none has reconnected. */
bool db_pool_is_disconnected(const struct db_pool *pool);

/* Replies with an error to the calls that are queued or in flight. */
void db_pool_close(struct db_pool *pool);
