/* What the drivers of a plain run and of a cell share: starting its program, and keeping what its stages send. */
#pragma once

#include "executor/execution.h"

/* For struct stage_events, whose owner is the execution. */
void capture_output(void *owner, enum stream stream, struct span bytes);
bool capture_product(void *owner, struct frame frame);

/* Starts the stage of its program, frees its job, and makes it RUNNING. */
void capture_start_program(struct execution *execution, struct sandbox *sandbox, struct stage_request request,
                           struct buf *frames, const struct stage_events *events);

/* Keeps the figures and the exit of that stage, once it has ended. */
void capture_end_of_program(struct execution *execution);
