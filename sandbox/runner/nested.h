/* Gives a sandbox that a spawner has made all that a runtime gives a container. */
#pragma once

#include "protocol.h"

#include <sys/types.h>

/* Call as process 1 of new user and pid namespaces. Makes the other namespaces, and the mounts. layers is the order's
 * socket for them, if it has any. */
void nested_furnish(const struct spawn_order *order, int layers);

/* Sets the sizes of the file systems, and the limits of the pre-started interpreter unless that is 0. */
void nested_resize(const struct frame_sizes *sizes, pid_t interpreter);
