/* The local stack's processes, together. */
#pragma once

#include "common/config.h"

/* Each returns how many it started or stopped, or -1. A worker is replaced when the image's digest changes. */
int services_start(const struct config *config, const char *image_digest, struct error *err);
int services_stop(const struct config *config, struct error *err);

/* As services_start, for the worker alone. */
int services_start_worker(const struct config *config, const char *image_digest, struct error *err);

/* Asks each process that "runmoat up" started. Returns an array of {process, status, problem}. */
cJSON *services_examine(const struct config *config);
