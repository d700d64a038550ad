/* libmicrohttpd on the event loop: the listening socket, TLS, and the bounds on connections and slow senders. */
#pragma once

#include "common/config.h"

#include <microhttpd.h>
#include <uv.h>

/* One TCP connection. */
struct peer;

/* What libmicrohttpd calls for each request. Both get owner as their first argument. */
struct server_handlers {
    MHD_AccessHandlerCallback handle;
    MHD_RequestCompletedCallback completed;
    void *owner;
};

/* Listens on address, which is HOST:PORT. No handler is called before the loop runs. */
struct server *server_open(uv_loop_t *loop, const struct config *config, const char *address,
                           struct server_handlers handlers, struct error *err);
const char *server_url(const struct server *server);

/* Schedules a run of libmicrohttpd. Call it after resuming or closing a connection from outside its callbacks. */
void server_wake(struct server *server);

/* The caller must first resume every suspended connection, and close every upgraded one. */
void server_close(struct server *server);

/* The value of one of the current request's headers, or NULL. */
const char *server_header(struct MHD_Connection *connection, const char *name);

struct peer *peer_of(struct MHD_Connection *connection);
const char *peer_address(const struct peer *peer);

/* The peer is cut off unless this is called again within that time. 0 means no deadline. */
void peer_expect_within(struct peer *peer, int64_t timeout_ms);

/* While it is set, gone is called once if the peer hangs up. libmicrohttpd does not watch a suspended connection. */
void peer_watch(struct peer *peer, void (*gone)(void *owner), void *owner);

/* Says that a request has ended, so that the connection is kept for the next. Not for one that was upgraded. */
void peer_rest(struct MHD_Connection *connection);

/* Says that it is being answered before its body has been read: see linger.h. */
void peer_linger(struct peer *peer);
