/*
 * Cleans up after launchers that are dead or frozen. It needs no database.
 *
 * A record, in run_dir/workers/ID/, names one worker's cgroup, and is written before that is made. The launcher keeps
 * the folder locked, so one that can be locked is a dead launcher's. The reaper touches only what a record names.
 */
#pragma once

#include "common/cgroup.h"

/* Returns the lock on the new folder, or -1. */
int reaper_make_record(const char *folder, const struct cgroup *cgroup, struct error *err);

/* Kills and removes all that is beneath a worker's cgroup, and then that. */
int reaper_empty(const struct cgroup *worker, struct error *err);

/* Is told of each thing that was removed. */
typedef void reaper_report(void *owner, const char *kind, const char *name, const char *worker_id, const char *why);

/*
 * Removes all that dead launchers left, and any launch that is past its deadline. It blocks. After a failure it goes on
 * with the rest, and then returns -1. report may be NULL.
 */
int reaper_run(const char *run_dir, reaper_report *report, void *owner, struct error *err);
