/*
 * Makes the calling process a program's. The runner's child does this before exec, and a template's fork in place of
 * it. Each call that returns an int gives -1, with errno set, if it fails.
 */
#pragma once

#include "protocol.h"

#include <stddef.h>

/* A program's stdin, stdout and stderr, and its socket, which is -1 if it has none. */
#define PROGRAM_STREAMS 4

/* Takes a command apart in place, and makes its variables the environment. Returns its arguments, or NULL. */
char **program_read_command(char *command, size_t length, struct frame_command *limits);

/* Gives it the streams as descriptors 0 to 3. Each must have a higher number than its new one. */
int program_take_streams(const int streams[PROGRAM_STREAMS]);

/* Under gVisor the cgroup cannot count processes, so an rlimit does. */
int program_limit(const struct frame_command *limits, bool is_gvisor);

/* Starts a session, and becomes the program's user for good, with no capabilities. */
int program_confine(bool is_nested);
