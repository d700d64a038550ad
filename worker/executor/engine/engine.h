/* What differs between engines: how a container is started and removed. Its cgroup is always the worker's own. */
#pragma once

#include "common/limits.h"
#include "executor/engine/host.h"

/* A program's stack is Linux's usual one, whatever the worker was started with. */
#define STACK_BYTES (8 << 20)

struct container_spec {
    struct image *image;
    struct limits limits;                /* the sizes of its file systems are fixed at the start */
    struct span first_frames;            /* frames to send before HELLO */
    const char *layer_key, *layer_mount; /* a layer of packages and where it goes, or NULL */
    const char *installer_hosts; /* if not NULL, the container has the installer's root, and this as /etc/hosts */
};

/* One container, as its engine sees it. */
struct launch {
    struct host *host;
    char name[64];
    uid_t host_id;
    struct cgroup cgroup;

    /* The engine fills these. Descriptors start as -1, and are the container's to close. */
    int to_runner, from_runner, runtime_stderr;
    pid_t pid; /* a process in the container's network namespace */

    /* The engine calls these. Unless err is set, every process is in the cgroup and no user's code has run. */
    void (*started)(struct launch *launch, const struct error *err);
    void (*removed)(struct launch *launch);
};

struct engine {
    const char *name;
    bool multiplexed; /* from_runner carries Docker's framing */
    /* Sets host->runtime, host->description and host->gvisor. */
    int (*find)(struct host *host, struct error *err);
    /* Unless it fails, launch->started is called once, later. */
    int (*start)(struct launch *launch, const struct container_spec *spec, struct error *err);
    /* Called once the cgroup is gone. Calls launch->removed, now or later. */
    void (*remove)(struct launch *launch);
};

extern const struct engine engine_oci, engine_docker;

/* A file system in memory that every container has. */
struct scratch_mount {
    const char *destination;
    char options[128]; /* with commas between */
};

#define SCRATCH_MOUNTS 4

void engine_scratch_mounts(const struct host *host, const struct limits *limits,
                           struct scratch_mount mounts[SCRATCH_MOUNTS]);
