/* The driver of a plain run: in one sandbox, a compile if it needs one, and then its program. */
#pragma once

#include "executor/execution.h"

/* Takes an execution that has all it was WAITING for. Afterwards it is COMPILING, RUNNING or ENDED. */
void plain_run_start(struct execution *execution);

/* Ends an execution whose very sources have failed to compile before, with the compiler's messages from then. */
void plain_run_fail_again(struct execution *execution, struct span messages);
