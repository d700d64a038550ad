/* Drives an execution through its stages, the compile and the program, by exchanging frames with its runner. */
#pragma once

#include "executor/execution.h"

/* The execution must have a container, which may still be starting. */
void stages_begin(struct execution *execution);
