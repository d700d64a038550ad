/* /workspace: the job's files going in, and the program's changes coming out. */
#pragma once

#include "protocol.h"

#include <stddef.h>

/* Writes the file in a FRAME_FILE of length bytes. */
void workspace_receive(size_t length);

/* Sends what was written or deleted since. No other process may be alive. Links are reported, never followed. */
void workspace_send_changes(const struct frame_go *limits);
