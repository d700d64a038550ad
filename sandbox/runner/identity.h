/* Moves between the runner's identity, the container's uid 0, and the program's. */
#pragma once

#include <stdbool.h>

/* Empties the capability bounding set, and then gives up CAP_SETPCAP, which that needed. */
void identity_drop_capabilities(void);

/* While true, the files and pipes that the runner makes belong to the program. */
void identity_create_as_program(bool as_program);

/* Becomes the program's user for good, with no capabilities. Returns -1 with errno set. */
int identity_become_program(void);
