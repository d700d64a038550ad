/* A worker's own cgroup, beneath the one that it was started in, on cgroup v1 or v2. Containers' go beneath it. */
#pragma once

#include "executor/engine/cgroup.h"

#include <sys/types.h>

struct cgroup_tree {
    struct cgroup started_in, own;
    bool left_parent; /* on v2, this process has moved to a leaf of its own */
};

/*
 * On v2, controllers can be handed down only from a cgroup with no process in it. If this process shares its cgroup
 * and systemd is there, replaces the process with itself in a delegated scope. Otherwise returns.
 */
void cgroup_tree_seek_delegation(char **argv);

/* Finds the cgroup that a process is in. Call cgroup_free either way. */
int cgroup_locate(pid_t pid, struct cgroup *found, struct error *err);

/* Names the worker's cgroup, which cgroup_tree_make then makes. */
int cgroup_tree_open(struct cgroup_tree *tree, const char *worker_id, struct error *err);
int cgroup_tree_make(const struct cgroup_tree *tree, struct error *err);
void cgroup_tree_close(struct cgroup_tree *tree);

/* Adds the names of the containers' cgroups beneath a worker's, whole or half made. */
void cgroup_tree_list(const struct cgroup *own, struct strings *names);
