/*
 * Runs the canary's quick probes directly, with no queue or database, to check that sandboxes really are confined:
 * in containers, and nested. A worker uses no image that has not passed. If nested sandboxes cannot even be made with
 * the worker's first image, that is no failure: it sets the host's why_not_nested. If it cannot fork a
 * template, that sets why_not_forked.
 */
#pragma once

#include "executor/canary/decoys.h"
#include "executor/canary/probes.h"

struct self_test;

/* Called once, later. err is NULL if every probe held. The test is freed once this returns. */
typedef void self_test_done(void *owner, const cJSON *findings, const struct error *err);

struct self_test *self_test_start(struct host *host, struct image *image, const struct decoys *decoys,
                                  self_test_done *done, void *owner);
void self_test_cancel(struct self_test *self_test);

/* Runs one on the host's image, to its end. The caller frees *findings. */
int self_test_run(struct host *host, const struct decoys *decoys, cJSON **findings, struct error *err);
