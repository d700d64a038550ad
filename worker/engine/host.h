/* All that a process needs of its host to run containers. */
#pragma once

#include "base/crypto.h"
#include "engine/cgroup_tree.h"
#include "engine/host_ids.h"
#include "engine/image.h"

#include <uv.h>

struct host {
    const struct config *config;
    uv_loop_t *loop;
    char worker_id[UUID_SIZE];
    struct image image;
    struct cgroup_tree cgroups;
    struct host_ids ids;
    char *runtime; /* the OCI runtime's path */
    char *engine;  /* its name and version, for the audit log */
    char *scratch; /* a tmpfs that only this process and its children see: bundles, the image and the layers */
    uv_signal_t child_exits;
    uint64_t containers_made;
    int containers_alive;
};

/*
 * Moves the process into a mount namespace of its own, makes it the reaper of its descendants, and starts one
 * container to show that every wall can be put up. Call host_close whether or not it succeeds.
 */
int host_open(struct host *host, const struct config *config, uv_loop_t *loop, struct error *err);

/* Runs the loop until the containers that were told to go are gone. */
void host_close(struct host *host);
