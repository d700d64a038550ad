/*
 * An installer's only way out. Its container has no network but loopback. The worker listens there, once for each
 * configured host and port, and joins each connection to that host and port and no other. It reads none of the
 * bytes, so nothing that the installer sends can choose where they go, and TLS is end to end.
 */
#pragma once

#include "executor/engine/sandbox.h"
#include "executor/packages/registry.h"

struct tunnel;

/* Called once, later, unless the tunnel is closed first. err is NULL if every listener is open. */
typedef void tunnel_opened(void *owner, const struct error *err);

/* The installer's container must be ready. */
struct tunnel *tunnel_open(struct host *host, const struct sandbox *container, const struct registry *registry,
                           tunnel_opened *opened, void *owner);

/* Also cuts the connections that are open. */
void tunnel_close(struct tunnel *tunnel);
