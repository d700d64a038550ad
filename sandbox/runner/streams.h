/* A program's standard streams: its input is a file, and writing its output always blocks. */
#pragma once

#include <stddef.h>

/* It holds for every process that is started afterwards, so a spawner calls it once for all its sandboxes. */
void streams_keep_output_blocking(void);

/* Call once, before any child is started. */
void streams_init(void);

/* Opens the input for reading. It is empty until streams_receive_input. */
int streams_open_input(void);

/* Reads the input's length bytes from the worker. */
void streams_receive_input(size_t length);
