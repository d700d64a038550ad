/* The life of containers and nested sandboxes. requests.c has checked whatever is passed in. */
#pragma once

#include "launcher/state.h"

/* NULL unless it is live. */
struct launch *launches_find(const struct state *state, uint64_t id);

/* Gives the worker's ends of its stdin, stdout and stderr. Under Docker it only makes the cgroup, and gives none. */
int launches_start_container(struct state *state, const struct launch_request *request, int ends[3], struct error *err);

/* Starts a sandbox or a template, and gives the worker's ends of its stdin and stdout. template may be NULL. */
int launches_start_sandbox(struct state *state, const struct launch_request *request, const struct launch *spawner,
                           const struct launch *template, int ends[2], struct error *err);

/* Moves all that shares a cgroup with this process of Docker's into the launch's own. */
int launches_adopt(struct launch *launch, pid_t pid, struct error *err);

int launches_limit(struct launch *launch, struct cgroup_limits limits, struct error *err);
void launches_set_deadline(struct state *state, struct launch *launch, int64_t timeout_ms,
                           const unsigned char run_id[16]);

/* Has it removed shortly. */
void launches_end(struct launch *launch);

/* Kills and removes those whose time has come. Returns when it should next be called, by clock_ms. */
int64_t launches_keep_deadlines(struct state *state);

/* Blocks until all are gone, or gives up and leaves them to the reaper. */
void launches_remove_all(struct state *state);
