/* Holds a task and its finished steps to the digests in its chain. */
#pragma once

#include "verifier/rows.h"
#include "verifier/story.h"

/* In the order of the runs' ids. */
int steps_open(struct rows *steps, const struct snapshot *snapshot, struct error *err);

/* Moves past the run's rows. Returns 1 if they are as recorded, 0 if not, or -1. */
int steps_check(struct rows *steps, const struct story *story, struct span salt, struct hasher *hasher,
                struct error *err);
