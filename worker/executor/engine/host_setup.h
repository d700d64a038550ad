/* The start of a worker, which is all that it does as root: it finds its runtime, starts its launcher, and gives up
 * root. */
#pragma once

#include "executor/engine/host.h"

#define WORKER_USER "runmoat-worker"

/* Chooses the engine by host->config, and finds its runtime. host_open does this too. */
int host_find_engine(struct host *host, struct error *err);

/*
 * Moves the process into a mount namespace that it shares with the launcher alone, and makes it WORKER_USER for good.
 * Call host_close whether or not it succeeds.
 */
int host_open(struct host *host, const struct config *config, uv_loop_t *loop, struct error *err);

/* Runs the event loop until every sandbox that was destroyed is gone, then stops the launcher and frees the rest. */
void host_close(struct host *host);
