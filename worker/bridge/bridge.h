/*
 * The bridge process: one thread, one event loop, and no rules. It turns each request into one SQL call.
 *
 *   client --HTTP--> server --> exchange --> backend --> runmoat_bridge.serve
 *      |                           +-- waits ---------> runmoat_bridge.ended    both woken by NOTIFY,
 *      +--WebSocket--> viewer <------- feeds ---------> runmoat_bridge.read     and polling slowly too
 *
 * libmicrohttpd and wslay parse what clients send. Of our own code, only envelope.c looks inside it,
 * and archive.c, through libzip, once SQL has admitted the caller.
 */
#pragma once

#include "common/config.h"

/* Runs until SIGTERM or SIGINT. Started as root, it reads its key and binds its port, and then becomes this user. */
#define BRIDGE_USER "runmoat-bridge"
#define BRIDGE_USUAL_PORT 8420
int bridge_run(const struct config *config, const char *database_url, struct error *err);
