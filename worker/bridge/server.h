/* libmicrohttpd on the event loop: the listening socket, TLS, and the bounds on connections and slow senders. */
#pragma once

#include "bridge/bridge.h"

#include <microhttpd.h>

/* One TCP connection. */
struct peer;

struct server *server_open(struct bridge *bridge, struct error *err);
const char *server_url(const struct server *server);

/* A connection has been resumed or closed outside the library's own callbacks. */
void server_wake(struct server *server);

/* No connection may be suspended or upgraded. */
void server_close(struct server *server);

struct peer *peer_of(struct MHD_Connection *connection);
const char *peer_address(const struct peer *peer);

/* The peer is cut off unless this is called again within that time. 0 means no deadline. */
void peer_expect_within(struct peer *peer, int64_t timeout_ms);

/* While set, gone is called once if the peer hangs up. The library does not look at a suspended connection. */
void peer_watch(struct peer *peer, void (*gone)(void *owner), void *owner);

/* For a request's head to arrive, after the connection opens or the last request ends. */
#define PEER_HEAD_MS 15000
