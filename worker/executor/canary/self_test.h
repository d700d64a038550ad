/* The quick probes, in containers of the worker's own and with no database: no image serves until it has passed. */
#pragma once

#include "executor/canary/decoys.h"
#include "executor/canary/probes.h"

struct self_test;

/* Called once, later. err is NULL if every wall held. The self_test is gone once this returns. */
typedef void self_test_done(void *owner, const cJSON *findings, const struct error *err);

struct self_test *self_test_start(struct host *host, struct image *image, const struct decoys *decoys,
                                  self_test_done *done, void *owner);
void self_test_cancel(struct self_test *self_test);

/* Runs one on the host's image, to its end. The caller frees *findings. */
int self_test_run(struct host *host, const struct decoys *decoys, cJSON **findings, struct error *err);
