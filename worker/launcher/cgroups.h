/* Changing a cgroup: making it, its limits, who is in it, and the kill. */
#pragma once

#include "common/launch_protocol.h"

/* How many of its folders there are to make, join or remove. */
int cgroup_folder_count(const struct cgroup *cgroup);

int cgroup_make(const struct cgroup *cgroup, struct error *err);
int cgroup_write(const struct cgroup *cgroup, enum controller controller, const char *file, const char *value,
                 struct error *err);

/*
 * A file that a process with one thread writes 0 to, to join the cgroup. Its holder can also move in any process that
 * it can name, to be killed with the rest, so the worker is never given one.
 */
int cgroup_open_entrance(const struct cgroup *cgroup, enum controller controller);
int cgroup_join(const struct cgroup *cgroup, struct error *err);

/* Moves every process of another cgroup into this one. */
int cgroup_adopt(const struct cgroup *cgroup, const struct cgroup *from, struct error *err);

/*
 * Writes the limits that differ from *current, which starts as {0}, and updates it. There is never swap. Fails with
 * errno EBUSY if more memory is in use than the new limit allows.
 */
int cgroup_limit(const struct cgroup *cgroup, struct cgroup_limits *current, struct cgroup_limits wanted,
                 struct error *err);

/* Its weight for the CPU, out of LAUNCH_FULL_WEIGHT. */
int cgroup_set_weight(const struct cgroup *cgroup, uint32_t weight, struct error *err);

/* Gives this oom_score_adj to each of its processes that has a higher one. */
void cgroup_lower_oom_score(const struct cgroup *cgroup, uint32_t score);

/* Does nothing on v2, where the peak stays. */
void cgroup_reset_peak(const struct cgroup *cgroup);

/* Names the run in an extended attribute, trusted.runmoat.run, where the kernel has those. */
void cgroup_label(const struct cgroup *cgroup, const char *run_id);

/* The time, by clock_ms, after which the reaper may remove it. It reads as -1 if none was set. */
void cgroup_set_deadline(const struct cgroup *cgroup, int64_t deadline_ms);
int64_t cgroup_deadline_ms(const struct cgroup *cgroup);

/* Sends SIGKILL to every process in it. */
void cgroup_kill(const struct cgroup *cgroup);

/* False while it has a process or a child. */
bool cgroup_remove(const struct cgroup *cgroup);

/* Kills and removes it, blocking for up to 5 s. False if it is still there. */
bool cgroup_destroy(const struct cgroup *cgroup);

/* Adds the names of the launches' cgroups beneath a worker's, whole or half made. */
void cgroup_list_launches(const struct cgroup *worker, struct strings *names);
