/* Passes FRAME_INPUT on to a child's channel. It holds one frame at most, so a child that does not read holds up the
 * rest. */
#pragma once

#include "child.h"

/* Whether part of a frame waits for room in the channel. */
bool feed_is_waiting(void);

/* Call it when the channel has room, if something is waiting; or else when the worker has sent something. */
void feed_child(struct child *child);
