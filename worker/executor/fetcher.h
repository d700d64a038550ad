/*
 * Fetches the large files, and the pieces of problems, that executions lack. It has a connection of its own, so that no
 * claim or heartbeat waits for one.
 */
#pragma once

#include "executor/workload.h"

struct fetcher;

struct fetcher *fetcher_open(struct workload *workload, const char *database_url);

/* Asks for the next file that is lacking, if the connection is free. */
void fetcher_advance(struct fetcher *fetcher);

void fetcher_close(struct fetcher *fetcher);
