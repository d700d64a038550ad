/* A worker's own row in the database: making it, recording a breach, and signing off. */
#pragma once

#include "executor/canary/decoys.h"
#include "executor/packages/layers.h"

struct registration {
    const char *database_url;
    struct host *host;
    const struct decoys *decoys;
};

/* The JSON for runmoat_worker.register, naming this image. The caller frees it. */
char *registration_details(const struct registration *registration, const struct image *image);

/* Blocks. Checks the schema's version, starts prefetching packages, and registers. Gives the length of the worker's
 * lease. */
int registration_create(const struct registration *registration, struct layers *layers, int64_t *lease_ms,
                        struct error *err);

/* If the findings have a breach, works on a thread: puts it on record, which takes the worker out of service, and calls
 * the webhook. */
void registration_report_breach(const struct registration *registration, const cJSON *findings);

/* Blocks. Puts the worker's executions back in the queue. If this fails, that happens anyway when its lease runs out.
 */
void registration_sign_off(const struct registration *registration);
