/*
 * One of the local stack's background processes, "runmoat NAME". It holds a lock on NAME.lock for as long as it
 * lives, so the kernel names its pid and a stale one is never signalled.
 */
#pragma once

#include "base/config.h"

#include <sys/types.h>

/* 0 if it is not running. */
pid_t service_pid(const struct config *config, const char *name);

/*
 * Starts it, unless it is already running with this binary, these settings and these variables, and returns once it has
 * logged that it is ready. Returns 1 if it was started, 0 if it was left alone, or -1.
 */
int service_start(const struct config *config, const char *name, const struct strings *variables, struct error *err);

/* Lets it drain for a while, then stops it. Returns 1 if it was running, 0 if not, or -1. */
int service_stop(const struct config *config, const char *name, struct error *err);

/* What its ready line said after the colon, such as its URL; NULL if it is not running. The caller frees it. */
char *service_remark(const struct config *config, const char *name);
