/* One single-use container on the event loop: its cgroup, its ids, and the pipes to its runner. */
#pragma once

#include "engine/cgroup.h"
#include "engine/frames.h"
#include "engine/host.h"

struct container;

struct container_spec {
    struct limits limits;                /* the sizes of its file systems are fixed at the start */
    struct span opening;                 /* frames to send before HELLO */
    const char *layer_key, *layer_mount; /* a layer of packages and where it goes, or NULL */
    const char *installer_hosts; /* if not NULL, the container has the installer's root, and this as /etc/hosts */
};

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

/* As cgroup_limit. The runner does not count among the tasks. */
int container_limit(struct container *container, struct cgroup_limits limits, struct error *err);

/* Takes the buffer's contents. */
void container_send(struct container *container, struct buf *frames);

/* Stops or resumes reading; a program that prints meanwhile will block. */
void container_pause(struct container *container, bool paused);

/* Tells the runner to kill the program, send its last output and exit. */
void container_hang_up(struct container *container);

/* Kills and removes it in the background. The pointer is not to be used again. */
void container_destroy(struct container *container);
