/*
 * A worker's record, in run_dir/workers/ID/, tells the reaper which cgroups and which Docker are that worker's. It is
 * written before they are used. The worker keeps the folder locked, so one that can be locked is a dead worker's.
 */
#pragma once

#include "common/config.h"
#include "executor/engine/cgroup.h"

#include <sys/types.h>

struct record {
    char *folder;
    int lock; /* -1 if another process holds it */
    pid_t pid;
    struct cgroup cgroup;
    char *docker_socket; /* NULL unless it uses Docker */
};

/* Call record_close whether or not these succeed. */
int record_make(struct record *record, const struct config *config, const char *worker_id, const struct cgroup *cgroup,
                struct error *err);
int record_open(struct record *record, const struct config *config, const char *worker_id, struct error *err);

int record_list(const struct config *config, struct strings *worker_ids, struct error *err);

/* With done, also removes the record from disk, if this process holds its lock. */
void record_close(struct record *record, bool done);
