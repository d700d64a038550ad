/* The runner's end of fork_protocol.h. Whatever goes wrong with a fork, the command is started in the usual way. */
#pragma once

#include "program.h"

#include <sys/types.h>

/*
 * Has the template fork itself into this sandbox, and waits for that. Returns a descriptor for forked_adopt. It
 * takes as long as the template does to start.
 */
int forked_request(int template, const int *cgroups, size_t cgroup_count);

/* Waits until the fork is confined. */
void forked_adopt(int control);

/* Ends the fork, if there is one. */
void forked_discard(void);

/* Returns the fork's pid, having sent FRAME_FORKED, if it takes the command. Otherwise returns 0, and it is gone. */
pid_t forked_offer(const char *command, size_t length, const int streams[PROGRAM_STREAMS]);
