/*
 * How much more a worker may take on. A program that sleeps, or an idle session, holds a slot and the memory that it is
 * using. One that is starting or computing also holds a core and the whole of its memory limit, so that none runs out
 * of time or memory merely because the worker took too many.
 */
#pragma once

#include "executor/execution.h"

/* Fills in memory_total_mb if it was not set, and lowers the ceilings to it. */
int capacity_configure(struct config *config, struct error *err);

/* How many more executions it should claim now, and of which kinds. */
struct room {
    int count;
    bool takes_runs, takes_sessions, takes_cells;
};

struct room capacity_room(const struct workload *workload);

/* Whether an execution that holds nothing yet may start. */
bool capacity_admits(const struct execution *waiting);
