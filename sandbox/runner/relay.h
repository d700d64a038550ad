/* Carries a child's input and output while it runs. */
#pragma once

#include "child.h"
#include "protocol.h"

/* Call once, before any child is started. */
void relay_init(void);

/*
 * Feeds the child the next input_length bytes from the worker, and sends its output, until it has ended and nothing
 * that it started is left. With announce, FRAME_EXITED is sent at the moment that it ends. If the worker hangs up,
 * sends the remaining output and exits.
 */
struct frame_exit relay_run(struct child *child, size_t input_length, bool announce);
