/* Host user ids for containers. No two live containers on a host share one, whichever workers they belong to. */
#pragma once

#include "common/config.h"

#include <sys/types.h>

#define HOST_ID_PAIRS 4096

struct host_ids {
    int lock; /* a worker's claim on one block of ids */
    uid_t first;
    int next;
    bool taken[HOST_ID_PAIRS];
};

int host_ids_open(struct host_ids *ids, const struct config *config, struct error *err);

/* Returns the first of two consecutive ids, for the runner and the program, or 0 if none are free. */
uid_t host_ids_take(struct host_ids *ids);
void host_ids_return(struct host_ids *ids, uid_t id);
