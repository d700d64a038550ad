/* The bridge's pool of connections. Each call is one statement, and so one transaction. */
#pragma once

#include "common/db/link.h"

#include <sys/queue.h>

struct backend_call {
    TAILQ_ENTRY(backend_call) link;
    int64_t queued_ms;
    struct span request, body; /* the arguments of runmoat_bridge.serve; they must last until the reply */
    link_reply *reply;         /* comes exactly once, later, with the call as its owner */
};

struct backend *backend_open(uv_loop_t *loop, const char *database_url, size_t count);
void backend_ask(struct backend *backend, struct backend_call *call);

/* Whether every one of its connections has failed, and not come back. */
bool backend_is_cut_off(const struct backend *backend);

/* Fails the calls that are left. */
void backend_close(struct backend *backend);
