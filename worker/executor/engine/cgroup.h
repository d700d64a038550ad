/* One cgroup: its limits, its usage, and the kill. */
#pragma once

#include "common/buf.h"

#include <stdint.h>

#define CGROUP_WORKER_PREFIX "runmoat-"
#define CGROUP_CONTAINER_PREFIX "container-"

enum controller {
    MEMORY,
    CPU,
    CPU_USAGE,
    PIDS,
    CONTROLLERS
};

/* One folder for each controller. Several, and on v2 all, may be the same. */
struct cgroup {
    bool unified; /* cgroup v2 */
    char *folders[CONTROLLERS];
};

struct cgroup_limits {
    int64_t memory_mb, cpu_millicores, tasks;
};

/* cgroup_name only fills *out; cgroup_make also makes the folders. Either way, call cgroup_free. */
void cgroup_name(struct cgroup *out, const struct cgroup *parent, const char *name);
int cgroup_make(struct cgroup *out, const struct cgroup *parent, const char *name, struct error *err);
void cgroup_free(struct cgroup *cgroup);

int cgroup_read(const struct cgroup *cgroup, enum controller controller, const char *file, struct buf *out,
                struct error *err);
int cgroup_write(const struct cgroup *cgroup, enum controller controller, const char *file, const char *value,
                 struct error *err);

/* Moves the calling process, which must have one thread, into the cgroup. */
int cgroup_join(const struct cgroup *cgroup, struct error *err);

/* Moves every process of another cgroup into this one. */
int cgroup_adopt(const struct cgroup *cgroup, const struct cgroup *from, struct error *err);

/*
 * Writes the limits that differ from *current, which starts as {0}, and updates it. There is never swap. Fails with
 * errno EBUSY if more memory is in use than the new limit allows.
 */
int cgroup_limit(const struct cgroup *cgroup, struct cgroup_limits *current, struct cgroup_limits wanted,
                 struct error *err);

/* Names the run in an extended attribute, trusted.runmoat.run, where the kernel has those. */
void cgroup_label(const struct cgroup *cgroup, const char *run_id);

/* The time, by clock_ms, after which the reaper may remove it. It reads as -1 if none was set. */
void cgroup_set_deadline(const struct cgroup *cgroup, int64_t deadline_ms);
int64_t cgroup_deadline_ms(const struct cgroup *cgroup);

/* Each gives -1 where the kernel does not say. */
int64_t cgroup_cpu_us(const struct cgroup *cgroup);
int64_t cgroup_oom_kills(const struct cgroup *cgroup);
int64_t cgroup_peak_bytes(const struct cgroup *cgroup);
int64_t cgroup_memory_bytes(const struct cgroup *cgroup);

/* The lowest memory limit of this cgroup and those above it; a huge number if they have none. */
int64_t cgroup_inherited_limit_mb(const struct cgroup *cgroup);

/* Whether it reached its own memory limit. If not, an out-of-memory kill in it was for an ancestor's limit. */
bool cgroup_reached_limit(const struct cgroup *cgroup);

/* False on v2, where the peak stays. */
bool cgroup_reset_peak(const struct cgroup *cgroup);

/* Sends SIGKILL to every process in it. */
void cgroup_kill(const struct cgroup *cgroup);

/* False while it has a process or a child. */
bool cgroup_remove(const struct cgroup *cgroup);

/* Kills and removes it, blocking for up to 5 s. False if it is still there. */
bool cgroup_destroy(const struct cgroup *cgroup);
