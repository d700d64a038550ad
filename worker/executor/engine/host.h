/* The state that all of a worker's sandboxes share. host_setup.h fills it in. */
#pragma once

#include "common/crypto.h"
#include "executor/engine/docker_api.h"
#include "executor/engine/image.h"
#include "executor/engine/launcher.h"
#include "executor/engine/load.h"

#include <sys/param.h>

/* Room for gVisor's own kernel, which is in a sandbox's cgroup too. It crashes if it cannot have its tasks. */
#define GVISOR_MEMORY_MB 32
#define GVISOR_TASKS_EACH 16
#define GVISOR_TASKS 256

/* Whatever the policies say. Besides this memory, an installer has room for its files twice over. */
#define INSTALLER_MEMORY_MB 512
#define INSTALLER_CPU_MILLICORES 1000
#define INSTALLER_PROCESSES 128
#define INSTALLER_TIMEOUT_MS 600000
/* A compiler is not held to the policy's limit of processes, which is meant for the program. */
#define COMPILER_PROCESSES 128
/* A sandbox that was started ahead of need is replaced when it is this old, so that every one has a deadline. */
#define SPARE_LIFE_MS 3600000

struct host {
    const struct config *config;
    uv_loop_t *loop;
    char worker_id[UUID_SIZE];
    struct launcher *launcher;
    struct image *image;  /* the one for new executions */
    struct cgroup cgroup; /* the parent of every sandbox's */
    struct load load;
    enum launch_runtime kind;
    struct docker docker;
    char *runtime;     /* its path, or its name in Docker */
    char *description; /* the engine, the runtime and a version, for the audit log */
    bool gvisor;
    struct error why_not_nested; /* its message is empty while sandboxes can be nested in a spawner's container */
    struct error why_not_forked; /* the same for templates, which need that too */
    struct buf filter;           /* the seccomp program that a runner installs, where the runtime has not */
    char *scratch;               /* a tmpfs that only this process and its launcher see: bundles, images and layers */
    char *layer_store;           /* layer_dir, by a path that needs no right to its parents */
    struct buf registry_certificates; /* registry_ca_file, which perhaps only root can read */
    uint64_t sandboxes_made;
    int sandboxes_alive, background_calls; /* host_close waits for both to be 0 */
};

static inline bool host_nests(const struct host *host)
{
    return !host->why_not_nested.message[0];
}

static inline bool host_forks(const struct host *host)
{
    return host_nests(host) && !host->why_not_forked.message[0];
}

/* Whether a container that is running can be given layers of packages. */
static inline bool host_adds_layers(const struct host *host)
{
    return host->kind == RUNTIME_CRUN || host->kind == RUNTIME_RUNC;
}

/*
 * A sandbox's until it has a job: the default policy's, so that most jobs need no change. Lower ceilings lower them,
 * but not below what a runtime and an interpreter need to start.
 */
static inline struct cgroup_limits host_start_limits(const struct host *host)
{
    const struct limits *most = &host->config->ceilings;

    return (struct cgroup_limits){.memory_mb = MIN(512, MAX(128, most->memory_mb)),
                                  .cpu_millicores = MIN(1000, MAX(250, most->cpu_millicores)),
                                  .tasks = COMPILER_PROCESSES};
}

/* A stage's limits, with room added for the runner and for gVisor. */
static inline struct cgroup_limits host_with_room(const struct host *host, struct cgroup_limits limits)
{
    limits.tasks++;
    if (host->gvisor) {
        limits.memory_mb += GVISOR_MEMORY_MB;
        limits.tasks = limits.tasks * GVISOR_TASKS_EACH + GVISOR_TASKS;
    }
    return limits;
}
