/* The state that all of a process's containers share. host_setup.h fills it in, and the engines read it. */
#pragma once

#include "common/crypto.h"
#include "executor/engine/cgroup_tree.h"
#include "executor/engine/docker_api.h"
#include "executor/engine/host_ids.h"
#include "executor/engine/image.h"
#include "executor/engine/record.h"

#include <uv.h>

struct host {
    const struct config *config;
    uv_loop_t *loop;
    char worker_id[UUID_SIZE];
    struct image *image; /* the one for new executions */
    struct record record;
    struct cgroup_tree cgroups;
    struct host_ids ids;
    const struct engine *engine;
    const struct oci_runtime *oci;
    struct docker docker;
    char *runtime;     /* its path, or its name in Docker */
    char *description; /* the engine, the runtime and a version, for the audit log */
    bool gvisor;
    struct buf filter; /* the seccomp program that each runner installs, if the runtime cannot */
    char *scratch;     /* a tmpfs that only this process and its children see: bundles, the image and the layers */
    uv_signal_t child_exits;
    uint64_t containers_made;
    int containers_alive;
};
