/*
 * Writes output and results to the database, in batches, on a connection of its own. What is large goes on a
 * second one, so that nothing small waits for it, and principals take turns there.
 */
#pragma once

#include "executor/workload.h"

struct store;

/*
 * Is called, with the workload's owner, each time that the store is done with an execution and drops it. was_last_busy
 * says that its principal has no other that is busy or waiting.
 */
typedef void store_finished(void *owner, bool was_last_busy);

struct store *store_open(struct workload *workload, const char *database_url, store_finished *finished);

/* Unless it is urgent, storing waits a moment, so that a short program's output and result share a commit. */
void store_request(struct store *store, bool urgent);

void store_close(struct store *store);
