/* What every driver does to begin a stage: getting a sandbox with a job's files in it, and stating the limits. */
#pragma once

#include "executor/execution.h"

/*
 * When all the sandboxes together run out of memory, the kernel kills the process with the highest oom_score_adj, give
 * or take its size. A program has 1000. One that cannot be run again has less, and one whose memory is reserved least.
 * Each stays above its runner's 0, so that the runner outlives a program that passes its own limit.
 */
#define OOM_SCORE_RUNS_ONCE 500
#define OOM_SCORE_RESERVED 100

/*
 * Appends the frames that give the sandbox its sizes and the files. *is_warm says whether its pre-started interpreter
 * is the job's program. Only with is_own does it get the execution's packages.
 */
struct sandbox *staging_take(struct execution *execution, const struct job *job, const struct limits *limits,
                             bool is_own, bool *is_warm, struct buf *frames);

/* The same for a session, which has a container of its own. Its interpreter may be pre-started there. */
struct sandbox *staging_take_for_session(struct execution *execution, struct buf *frames);

struct stage_request staging_compile(const struct execution *execution, const struct limits *limits);
struct stage_request staging_program(const struct execution *execution, const struct limits *limits,
                                     const struct job *job);
