/* The connections on which the bridge calls runmoat_bridge.serve. Each call is one transaction. */
#pragma once

#include "bridge/shares.h"
#include "common/db/link.h"

/* The columns of the one row that a call returns. */
enum {
    SERVE_STATUS,  /* an HTTP status, or one of the two below; null if a head has passed its checks */
    SERVE_HEADERS, /* a JSON object */
    SERVE_BODY,
    SERVE_WAIT_FOR,     /* if not null, there is no answer yet: call again once this run or execution has ended, */
    SERVE_AFTER_MS,     /* or after this long, */
    SERVE_RESUME,       /* with this JSON as the envelope's "resume" */
    SERVE_PRINCIPAL_ID, /* for a head, whose its secret is */
};

#define SERVE_UNPACK 100     /* open the archives in the body, and call again */
#define SERVE_NEEDS_ROOM 102 /* nothing was done: call again with room for as many bytes as the body says */

/* An answer of up to this size needs no room to be set aside first, while its principal's share has that much left. */
#define USUAL_ROOM_BYTES ((size_t)1 << 20)

struct db_pool_call {
    TAILQ_ENTRY(db_pool_call) link;
    int64_t until_ms;
    const struct holding *holding;             /* which must stay in its share until the reply */
    struct span envelope_text, body, unpacked; /* the arguments; they must last until the reply */
    size_t room;                               /* that the holding has set aside for the answer, or 0 */
    link_reply *reply;                         /* called exactly once, later, with this struct as its owner */
};

/* The code of the error for a call that was never sent, because no connection came free for it. */
#define DB_POOL_BUSY "bridge_busy"

struct db_pool *db_pool_open(uv_loop_t *loop, const char *database_url, size_t count);

/* Queues the call for a connection. Principals take turns, and none may have more of them than are left free. */
void db_pool_send(struct db_pool *pool, struct db_pool_call *call);

/* Whether every one of its connections has failed, and none has reconnected. */
bool db_pool_is_disconnected(const struct db_pool *pool);

/* Replies with an error to the calls that are queued or in flight. */
void db_pool_close(struct db_pool *pool);
