/* /build/displays, to which a program appends what it wants shown. docs/sessions.md gives the format. */
#pragma once

#include <stdint.h>

/* Makes the file, unless it is there. With a limit of 0 there is to be none. */
void displays_open(uint64_t most_bytes);

/* Sends what has been written, and one byte more than the limit if there is that much. If anything was, the file is
 * then gone. */
void displays_send(void);
