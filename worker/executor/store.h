/* Writes output and results to the database, in batches, on a connection of its own. */
#pragma once

#include "executor/workload.h"

struct store;

/* finished is called, with the workload's owner, each time that the store is done with an execution and drops it. */
struct store *store_open(struct workload *workload, const char *database_url, void (*finished)(void *owner));

/* Unless it is urgent, storing waits a moment, so that a short program's output and result share a commit. */
void store_request(struct store *store, bool urgent);

void store_close(struct store *store);
