/* Prepares a process and its host to run containers, and cleans up after them. */
#pragma once

#include "executor/engine/host.h"

/* Chooses the engine by host->config, and finds its runtime. host_open does this too. */
int host_find_engine(struct host *host, struct error *err);

/*
 * Moves the process into a mount namespace of its own, and makes it the parent of its orphaned descendants. Call
 * host_close whether or not it succeeds.
 */
int host_open(struct host *host, const struct config *config, uv_loop_t *loop, struct error *err);

/* Runs the event loop until every container that was destroyed is gone, then frees the rest. */
void host_close(struct host *host);
