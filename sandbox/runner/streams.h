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

/* Begins an empty input for a session's next cell. Processes from earlier cells keep theirs. */
void streams_renew_input(void);

/* Puts a named pipe in the input's place, for an interpreter that is already running. Returns its end for writing. */
int streams_make_input_pipe(void);

/* Opening a named pipe blocks while it has no writer. This lets a program that does so find that its input has ended.
 */
void streams_wake_readers(void);
