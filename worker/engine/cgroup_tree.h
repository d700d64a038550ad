/* A worker's own cgroup, beneath the one that it was started in, on cgroup v1 or v2. Containers' go beneath it. */
#pragma once

#include "base/buf.h"

enum controller {
    MEMORY,
    CPU,
    CPU_USAGE,
    PIDS,
    CONTROLLERS
};

/* One folder for each controller. Several, and on v2 all, may be the same. */
struct cgroup {
    bool unified;
    char *folders[CONTROLLERS];
};

struct cgroup_tree {
    struct cgroup started_in, own;
    int lock;         /* held on own, for as long as the worker lives: a tree that can be locked is a dead worker's */
    bool left_parent; /* on v2, this process has moved to a leaf of its own */
};

/*
 * On v2, controllers can be handed down only from a cgroup with no process in it. If this process shares its cgroup
 * and systemd is there, replaces the process with itself in a delegated scope. Otherwise returns.
 */
void cgroup_tree_seek_delegation(char **argv);

/* Also kills and removes what dead workers left beneath the same cgroup. */
int cgroup_tree_open(struct cgroup_tree *tree, const char *worker_id, struct error *err);
void cgroup_tree_close(struct cgroup_tree *tree);
