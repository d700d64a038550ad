/* Readies a claimed execution for its driver: verifies its ticket, and gets it files, packages, capacity and a cached
 * binary. */
#pragma once

#include "executor/execution.h"

/* Takes a CLAIMED execution. Afterwards it has started, has ended, or is WAITING for something that it needs. */
void dispatch_begin(struct execution *execution);

/*
 * Looks in the cache for the large files, or the piece of a problem, that an execution lacks, and returns the first
 * that is not there. If none is missing, it returns NULL, and has the execution go on.
 */
const struct job_file *dispatch_find_files(struct execution *execution);

/* Tries again to start an execution that is WAITING. Does nothing to any other. */
void dispatch_retry(struct execution *execution);
