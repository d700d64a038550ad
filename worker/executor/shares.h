/*
 * What each principal has of a worker: its programs, and the bytes that the worker holds for it until they are stored.
 * capacity.h decides from these what may start, and store.h whose turn it is.
 */
#pragma once

#include "executor/execution.h"

/* Updates every share's figures, and each execution's crowd. Returns how many principals have a busy execution. */
int shares_count(const struct workload *workload);

/* Whether the worker holds so many of its bytes that no more of its executions are to be claimed or started. */
bool share_is_behind(const struct share *share, const struct workload *workload);

/* Roughly what it would cost to store all that the execution has now, in bytes. */
size_t shares_unstored_bytes(const struct execution *execution);

/* Whether to stop reading an execution's output until what it has printed is stored. */
bool shares_must_pause_output(const struct execution *execution);

/*
 * Stops or resumes reading a program's files and displays. Past a small amount, they stay in its sandbox until the
 * large results that are ahead of it have been stored.
 */
void shares_pace(struct execution *execution);
