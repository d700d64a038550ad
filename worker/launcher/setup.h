/* Prepares the host for one worker, before the first request: its cgroup, its record, its host ids and its mounts. */
#pragma once

#include "launcher/state.h"

/* Call setup_close whether or not it succeeds. */
int setup_open(struct state *state, struct error *err);
void setup_close(struct state *state);
