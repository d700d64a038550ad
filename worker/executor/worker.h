/*
 * The worker process: one thread, one event loop.
 *
 *   PostgreSQL --> queue --> dispatch --> stages <--frames--> container (the runner, then the user's program)
 *        ^                      ^           |
 *        |                     pool         v
 *        +-------- store <--------- output, changes, result
 *
 * Bytes from a program pass through engine/container, engine/frames, stages, changes, output and grade only.
 */
#pragma once

#include "common/config.h"

/* Runs until a first SIGTERM or SIGINT has drained the worker, or a second has stopped it. */
int worker_run(const struct config *config, const char *database_url, struct error *err);
