/* A connection on the event loop. It runs one statement at a time, and reconnects by itself. */
#pragma once

#include "common/db/db.h"

#include <uv.h>

struct link;

struct link_events {
    /* It has connected, or has finished a statement and been given no other. */
    void (*idle)(void *owner);
    /* A notification came. It is only a hint: anyone may send one, and some are lost. */
    void (*notified)(void *owner, const char *channel);
};

/* Gets the rows, or NULL and an error. If the error has no sqlstate, the statement may have committed. */
typedef void link_reply(void *owner, const PGresult *rows, const struct error *err);

/* name goes in application_name, and setup is run on each new connection. The strings must outlive the link. */
struct link *link_open(uv_loop_t *loop, const char *url, const char *name, const char *setup,
                       const struct link_events *events, void *owner);

/* The same, but it connects only once link_demand is called, and disconnects when it has been idle for a while. */
struct link *link_open_on_demand(uv_loop_t *loop, const char *url, const char *name, const char *setup,
                                 const struct link_events *events, void *owner);

/* Returns whether it is idle. If it is not, the event "idle" will come. */
bool link_demand(struct link *link);

bool link_is_idle(const struct link *link);

/* Whether it has lost its connection, or failed to make one, and has none yet. */
bool link_is_failing(const struct link *link);

/* The link must be idle. The reply comes exactly once, and never from within this call. */
void link_send(struct link *link, const char *sql, struct db_params params, link_reply *reply);

/* The same, for parameters of megabytes. Their bytes must last until the reply. */
void link_send_large(struct link *link, const char *sql, struct db_params params, link_reply *reply);

/*
 * Replaces the connection, if it is idle. libpq's buffers never shrink, so this is the way to get back the memory that
 * a large statement or answer took. It may be called from a reply.
 */
void link_reconnect(struct link *link);

/* Drops a statement in flight, with no reply. Not to be called from the link's own callbacks. */
void link_close(struct link *link);
