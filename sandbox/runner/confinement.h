/* The walls that the runner can see from inside, and those that it must put up itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads a FRAME_FILTER of length bytes from the worker, and installs its program. */
void confinement_add_filter(size_t length);
bool confinement_count_processes(void);

/* Gives up unless they are all there: a runtime may leave out what it was not built for. */
void confinement_check(void);
