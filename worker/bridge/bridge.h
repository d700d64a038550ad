/*
 * The bridge process: one thread, one event loop, and no rules of its own. It turns each request into one SQL call.
 *
 *   client --HTTP--> server --> request --> exchange --> db_pool --> runmoat_bridge.serve
 *      |                                       +-------> waits ----> runmoat_bridge.ended    both are woken by NOTIFY,
 *      +--WebSocket--> viewer <------------------------- feeds ----> runmoat_bridge.read     and also poll slowly
 *
 * Each exchange and viewer takes from its principal's share of the bridge: see shares.h.
 *
 * libmicrohttpd and wslay parse what clients send. Of our own code, only envelope.c looks inside it, and archive.c,
 * through libzip, once SQL has admitted the caller.
 */
#pragma once

#include "common/config.h"

#define BRIDGE_USER "runmoat-bridge"
#define BRIDGE_USUAL_PORT 8420

/* Runs until SIGTERM or SIGINT. Started as root, it reads its TLS key, binds its port, and then becomes BRIDGE_USER. */
int bridge_run(const struct config *config, const char *database_url, struct error *err);
