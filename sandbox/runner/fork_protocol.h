/*
 * How a runner gets a fork of a template, and gives it a command. All of it happens before any user's code runs.
 *
 * 1. The runner sends one byte on the template's socket, with the descriptors of enum fork_request.
 * 2. The template forks into the runner's namespaces and cgroup. It closes REQUEST_DONE once its helpers are gone.
 * 3. On REQUEST_CONTROL the fork sends its pid, once it is confined as a program is.
 * 4. The runner sends a command's length as a uint64_t, with the program's streams, and then the command.
 * 5. The fork sends one byte, closes the socket, and runs the command. If it cannot do just what exec would, it exits.
 *
 * The template itself sees only the first step, so nothing of a job is ever in its memory.
 */
#pragma once

#include "layout.h"

enum fork_request {
    REQUEST_RUNNER,  /* a pidfd */
    REQUEST_CONTROL, /* a stream socket */
    REQUEST_DONE,    /* a pipe */
    REQUEST_CGROUPS, /* from here on, each cgroup file to write 0 to */
};

/*
 * A template starts with this stack limit, so that the kernel leaves that much room beneath its stack. A fork takes no
 * command that asks for more.
 */
#define TEMPLATE_STACK_BYTES (64ULL << 30)
