/* Naming, finding and reading a cgroup, on v1 or v2. Only the launcher changes one. */
#pragma once

#include "common/buf.h"

#include <stdint.h>
#include <sys/types.h>

#define CGROUP_WORKER_PREFIX "runmoat-"
/* On v1, the buffers of a cgroup's sockets have a limit of their own: its memory limit, divided by this. */
#define CGROUP_SOCKET_SHARE 4

enum controller {
    MEMORY,
    CPU,
    CPU_USAGE,
    PIDS,
    CONTROLLERS
};

/* Their names on v1. */
extern const char *const cgroup_controllers[CONTROLLERS];

/* One folder for each controller. Several, and on v2 all, may be the same. */
struct cgroup {
    bool unified; /* cgroup v2 */
    char *folders[CONTROLLERS];
};

struct cgroup_limits {
    int64_t memory_mb, cpu_millicores, tasks;
};

/* Finds the cgroup that a process is in. Call cgroup_free either way. */
int cgroup_locate(pid_t pid, struct cgroup *found, struct error *err);

/* Fills in *out, for a child that need not exist. */
void cgroup_name(struct cgroup *out, const struct cgroup *parent, const char *name);
void cgroup_free(struct cgroup *cgroup);

/* The lowest CPU quota of the cgroups above it, and with its_own of itself; INT64_MAX if none has one. */
int64_t cgroup_lowest_millicores(const struct cgroup *cgroup, bool its_own);

int cgroup_read(const struct cgroup *cgroup, enum controller controller, const char *file, struct buf *out,
                struct error *err);
