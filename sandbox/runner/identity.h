/* Moves between the runner's identity, the container's uid 0, and the program's. */
#pragma once

#include <stdbool.h>

/* Call before any child is started. */
void identity_empty_bounding_set(void);

/* Keeps only what it takes to become the program's user, kill, and read files back. Call before any job's bytes are
 * read. */
void identity_drop_capabilities(void);

/* For a template. Under no_new_privs, exec gives none back. */
void identity_drop_all_capabilities(void);

/* While true, the files and pipes that the runner makes belong to the program. */
void identity_create_as_program(bool as_program);

/* Becomes the program's user for good, with no capabilities. Returns -1 with errno set. */
int identity_become_program(void);
