/*
 * An installer's only way out. Its container has no network but loopback. The worker listens there, once for each
 * configured host and port, and joins each connection to that host and port and no other. It reads none of the
 * bytes, so nothing that the installer sends can choose where they go, and TLS is end to end.
 */
#pragma once

#include "executor/engine/container.h"
#include "executor/packages/registry.h"

struct tunnel;

/* The container must be ready. */
struct tunnel *tunnel_open(uv_loop_t *loop, const struct container *container, const struct registry *registry,
                           struct error *err);

/* Also cuts the connections that are open. */
void tunnel_close(struct tunnel *tunnel);
