/* How much CPU the host has to spare for this worker, and which of a cgroup's threads want some. */
#pragma once

#include "common/cgroup.h"

struct load {
    bool is_known;      /* false if the last two samples were too far apart to say anything of the present */
    double cores;       /* that the worker may run on */
    double spare_cores; /* of those, how many were idle between the last two samples */
    int64_t sampled_at_us, idle_ticks, throttlings;
};

/* Call it every 50 ms or so. worker is the parent of every sandbox's cgroup. */
void load_sample(struct load *load, const struct cgroup *worker);

/* How many of its threads are running or waiting for a core just now. It stops counting at enough. */
int load_count_runnable(const struct cgroup *cgroup, int enough);
