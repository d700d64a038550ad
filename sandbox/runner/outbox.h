/*
 * The files in which a program leaves things for its caller: /build/displays, to which it appends what it wants shown,
 * and RESULT_PATH, for one JSON value. docs/sessions.md and docs/applications.md give their formats.
 */
#pragma once

#include <stdint.h>

/* Makes the files. The one for the result is always new, so that what an earlier cell writes late is not this one's.
 * With a limit of 0 there are no displays, and the result is not sent. */
void outbox_open(uint64_t display_bytes);

/* Sends what has been written, and one byte more than the limit if there is that much. A file that was sent is gone. */
void outbox_send(void);
