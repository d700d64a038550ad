/* Removes containers whose worker is gone or whose deadline has passed. It needs no database. */
#pragma once

#include "common/config.h"

/*
 * Touches only what a worker's record or labels name. Adds {kind, name, worker_id, why} to removed for each thing.
 * It blocks, and may run on any thread. After a failure it goes on with the rest, and then returns -1.
 */
int reaper_run(const struct config *config, cJSON *removed, struct error *err);
