/*
 * How much more a worker may take on. A program that sleeps, or an idle session, holds a slot and the memory that it is
 * using. One that is starting or computing also holds a core and the whole of its memory limit, so that none runs out
 * of time or memory merely because the worker took too many. One that was crowded out before holds that even asleep.
 *
 * So that no principal can keep the others out, a "newcomer" may start one execution on a worker that is full. That is
 * a principal with nothing busy there; or, when it has no slot free, with no execution in one.
 */
#pragma once

#include "executor/execution.h"

/* Fills in memory_total_mb if it was not set, and lowers the ceilings to it and to the worker's own CPU quota. */
int capacity_configure(struct config *config, struct error *err);

/* How many more executions it should claim now, and of which kinds. */
struct room {
    int count;
    bool takes_runs, takes_sessions, takes_cells;
    bool is_for_newcomers; /* one execution for each */
};

struct room capacity_room(const struct workload *workload);

/* The same for newcomers, on a worker that has no room for other runs. */
struct room capacity_room_for_newcomers(const struct workload *workload);

/* Appends the principals that a claim for this room must pass over, as an SQL array. */
void capacity_list_passed_over(const struct workload *workload, struct room room, struct buf *list);

/* Whether an execution that holds nothing yet may start. */
bool capacity_admits(const struct execution *waiting);
