/* Compares a task and its finished steps with the digests in its chain. */
#pragma once

#include "verifier/history.h"
#include "verifier/rows.h"

/* Sends the query, whose rows are in the order of the runs' ids. */
int steps_open(struct rows *steps, const struct snapshot *snapshot, struct error *err);

/* Moves past the run's rows. Returns 1 if they are as recorded, 0 if not, or -1. */
int steps_check(struct rows *steps, const struct history *history, struct span salt, struct hasher *hasher,
                struct error *err);
