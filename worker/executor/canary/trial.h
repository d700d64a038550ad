/* The quick probes, in containers of the worker's own and with no database: no image serves until it has passed. */
#pragma once

#include "executor/canary/decoys.h"
#include "executor/canary/probes.h"

struct trial;

/* Called once, later. err is NULL if every wall held. The trial is gone once this returns. */
typedef void trial_done(void *owner, const cJSON *findings, const struct error *err);

struct trial *trial_start(struct host *host, struct image *image, const struct decoys *decoys, trial_done *done,
                          void *owner);
void trial_cancel(struct trial *trial);

/* Runs one on the host's image, to its end. The caller frees *findings. */
int trial_run(struct host *host, const struct decoys *decoys, cJSON **findings, struct error *err);
