/* Checks the container's confinement from inside, and installs the seccomp filter where the runtime cannot. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads a FRAME_FILTER of length bytes from the worker, and installs its program. */
void confinement_add_filter(size_t length);

/* Whether that frame asked for RLIMIT_NPROC, because the cgroup cannot count the program's processes. */
bool confinement_count_processes(void);

/*
 * Reports a fault and exits unless the runner is process 1, with a seccomp filter, no_new_privs and a read-only root.
 * A runtime may silently leave out a feature that it was built without.
 */
void confinement_check(void);
