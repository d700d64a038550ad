/* An execution's exchange of frames with its runner, and what that needs of execution.c. */
#pragma once

#include "executor/execution.h"

/* The execution has a container, which may still be starting. */
void stages_begin(struct execution *execution);

/* Ends the execution now. An earlier reason stands. */
void execution_conclude(struct execution *execution, enum ending ending, const char *detail);

/* Records the usage of the phase that is ending. */
void execution_measure(struct execution *execution);

void execution_forget_job(struct execution *execution);

/* Lets those that wait for this execution's binary go on, with it or without. */
void execution_end_building(struct execution *execution);
