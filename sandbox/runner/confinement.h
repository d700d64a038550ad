/* Checks the confinement from inside, and installs the seccomp filter where no runtime has. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Reads a FRAME_FILTER of length bytes from the worker, and installs its program. A nested sandbox's runner, which
 * still has file systems to resize, keeps it for each of its children instead.
 */
void confinement_add_filter(size_t length, bool is_nested);

/* In a child: installs the filter that was kept, if one was. Returns -1 with errno set. */
int confinement_enter(void);

/*
 * Reports a fault and exits unless the runner is process 1, with a seccomp filter, no_new_privs and a read-only root.
 * A runtime may silently leave out a feature that it was built without.
 */
void confinement_check(void);
