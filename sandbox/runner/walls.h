/* The walls that the runner can see from inside, and those that it must put up itself under gVisor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads a seccomp program of length bytes from the worker, and installs it. */
void walls_enter_guest(size_t length);
bool walls_in_guest(void);

/* Gives up unless they are all there: a runtime may leave out what it was not built for. */
void walls_check(void);
