/*
 * The worker process: one event loop, and no root. What is slow is done on the loop's threads.
 *
 *   PostgreSQL --> queue --> dispatch --> plain_run --> stage <--frames--> sandbox (the runner, then the program)
 *        ^                                 |     ^                            ^
 *        +-- store <-- output, changes <---+    pool, spawners --> launcher --+
 *
 * Bytes from a program pass through engine/sandbox, engine/frames, stage, changes, output and grade only.
 */
#pragma once

#include "common/config.h"

/* Runs until a first SIGTERM or SIGINT has drained the worker, or a second has stopped it. */
int worker_run(const struct config *config, const char *database_url, struct error *err);
