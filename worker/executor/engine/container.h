/* One single-use container on the event loop: its cgroup, its ids, and the pipes to its runner. */
#pragma once

#include "executor/engine/engine.h"
#include "executor/engine/frames.h"

struct container;

/* Any of these may call container_destroy, after which none is called again. */
struct container_events {
    void (*ready)(void *owner);
    void (*frame)(void *owner, struct frame frame);
    /* The runner is gone or has broken the protocol. */
    void (*ended)(void *owner, const struct error *why);
};

/* Returns at once, or NULL. Call container_listen before the loop runs again. */
struct container *container_start(struct host *host, const struct container_spec *spec, struct error *err);

void container_listen(struct container *container, const struct container_events *events, void *owner);
bool container_is_ready(const struct container *container);
const struct cgroup *container_cgroup(const struct container *container);

/* A process in its network namespace, once it is ready. */
pid_t container_pid(const struct container *container);

/* Sets the deadline after which the reaper may remove it, should this worker be frozen. */
void container_expire_in(struct container *container, int64_t timeout_ms);

/* As cgroup_limit, with room added for the runner and for gVisor. */
int container_limit(struct container *container, struct cgroup_limits limits, struct error *err);

/* Takes the buffer's contents. */
void container_send(struct container *container, struct buf *frames);

/* Stops or resumes reading; a program that prints meanwhile will block. */
void container_pause(struct container *container, bool paused);

/* Tells the runner to kill the program, send its last output and exit. */
void container_hang_up(struct container *container);

/* Kills and removes it in the background. The pointer is not to be used again. */
void container_destroy(struct container *container);
