/* Finds how the program has changed /workspace, and sends that. */
#pragma once

#include "protocol.h"

/* No other process may be alive. Links are reported, never followed. */
void collect_changes(const struct frame_go *limits);
