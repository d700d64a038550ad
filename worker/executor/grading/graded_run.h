/* The driver of a graded run: it compiles the solution and its judge once, and then runs a trial for each case. */
#pragma once

#include "executor/execution.h"

/* Takes an execution that has all it was WAITING for, which is the first piece of its problem among other things. */
void graded_run_start(struct execution *execution);
