/*
 * The "docker" engine. Docker starts the container, and the launcher then moves its processes into a cgroup of its own,
 * so that limits, usage and the kill work as under any other engine.
 */
#pragma once

#include "executor/engine/host.h"

/* Blocks. Sets host->runtime, host->description and host->gvisor. */
int docker_find(struct host *host, struct error *err);

/* Unless err is set, stream is a socket to the runner's standard streams, which is the callee's to close. */
typedef void docker_done(void *owner, int stream, pid_t pid, const struct error *err);

/* These two work on one of the loop's threads. name must last until done is called. The first takes the body. */
void docker_start(struct host *host, const char *name, cJSON *body, docker_done *done, void *owner);
void docker_discard(struct host *host, const char *name, docker_done *done, void *owner);

/* Blocks. Removes this run_dir's containers whose cgroup is gone, adding {kind, name, worker_id, why} for each. */
int docker_reap(const struct config *config, cJSON *removed, struct error *err);
