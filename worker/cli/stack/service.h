/*
 * One of the local stack's background processes, "runmoat NAME". It holds a lock on NAME.lock for as long as it
 * lives, so the kernel names its pid and a stale one is never signalled.
 */
#pragma once

#include "common/config.h"

#include <sys/types.h>

enum service_state {
    SERVICE_HEALTHY,
    SERVICE_UNHEALTHY,    /* it answers, with a problem */
    SERVICE_UNRESPONSIVE, /* it is there, and does not answer */
    SERVICE_DEAD,         /* it was started, and has gone */
    SERVICE_STOPPED       /* it was stopped, or never started */
};

/* Asks the process itself. Unless it is healthy, fills why with a sentence that names it. */
enum service_state service_examine(const struct config *config, const char *name, struct error *why);

/* 0 if it is not running. */
pid_t service_pid(const struct config *config, const char *name);

/*
 * Starts it, unless it already answers and has this binary, these settings and these variables, and returns once it
 * answers. Returns 1 if it was started, 0 if it was left alone, or -1.
 */
int service_start(const struct config *config, const char *name, const struct strings *variables, struct error *err);

/* Lets it drain for a while, then stops it. Returns 1 if it was running, 0 if not, or -1. */
int service_stop(const struct config *config, const char *name, struct error *err);

/* The detail of its first answer, such as its URL; NULL if it is not running. The caller frees it. */
char *service_detail(const struct config *config, const char *name);
