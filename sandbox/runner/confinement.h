/* Checks the confinement from inside, and installs the seccomp filter where no runtime has. */
#pragma once

#include <stddef.h>

/* Reads a FRAME_FILTER of length bytes from the worker, and installs its program. */
void confinement_add_filter(size_t length);

/*
 * Refuses all that a spawner's filter allows beyond a program's, so that the two together are a program's. Each child
 * of a nested sandbox calls it; its runner still has file systems to resize. Returns -1 with errno set.
 */
int confinement_narrow(void);

/*
 * Reports a fault and exits unless the runner is process 1, with a seccomp filter, no_new_privs and a read-only root.
 * A runtime may silently leave out a feature that it was built without.
 */
void confinement_check(void);
