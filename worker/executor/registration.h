/* What a worker tells the database of itself, on connections that block and are used once. */
#pragma once

#include "executor/worker.h"

/* The details for runmoat_worker.register, with this image. The caller frees them. */
char *registration_details(const struct worker *worker, const struct image *image);

int registration_create(const struct worker *worker, int64_t *lease_ms, struct error *err);

/* If the findings have a breach: puts it on record, which takes the worker out of service, and calls the webhook. */
void registration_report_breach(const struct worker *worker, const cJSON *findings);

/* If this fails, the lease runs out to the same effect. */
void registration_sign_off(const struct worker *worker);
