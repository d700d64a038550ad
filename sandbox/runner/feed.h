/* Passes FRAME_INPUT on to a program's channel, holding what the program has yet to read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether anything waits for room in the channel. */
bool feed_is_waiting(void);

/* Reads the payload of a FRAME_INPUT from the worker. */
void feed_receive(size_t length);

/* Writes what the channel takes. Closes it, and sets it to -1, once the worker has ended it or the program has. */
void feed_write(int *channel);

/* Drops what is held, for the next program. */
void feed_reset(void);
