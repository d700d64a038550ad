/* /build: the compiled program and a test runner's report, kept out of the workspace. Only the runner may add to it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Makes the empty report. */
void build_init(void);

/* Lets the compiler write to the folder, or takes that back. */
void build_set_writable(bool writable);

/* Writes the next length bytes from the worker as the compiled program. */
void build_receive_binary(size_t length);

/* Sends the compiled program, if it is small enough to be kept. */
void build_send_binary(void);

/* Sends the report, if anything was written to it. */
void build_send_report(void);
