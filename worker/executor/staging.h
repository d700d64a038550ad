/* What every driver does to begin a stage: getting a sandbox with a job's files in it, and stating the limits. */
#pragma once

#include "executor/execution.h"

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
