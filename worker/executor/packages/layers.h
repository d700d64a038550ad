/*
 * A layer is an installed set of packages. This gives executions theirs: from the cache, or by installing each set
 * once, however many are waiting for it.
 */
#pragma once

#include "executor/engine/host.h"
#include "executor/packages/cache.h"

struct layers;

/* Fails if a registry's setting is malformed. */
struct layers *layers_open(struct host *host, struct error *err);

/*
 * Returns 1 with the layer held in *layer; 0 if it is being installed, so ask again later; or -1 if it could not be,
 * with the error number EAGAIN if that may pass. specs are in their canonical form. evictions is NULL, or as
 * freshness.h describes. With a NULL layer, only sees that the set gets installed.
 */
int layers_get(struct layers *layers, struct image *image, const cJSON *language, const struct strings *specs,
               const cJSON *evictions, struct layer *layer, struct error *err);

void layers_close(struct layers *layers);
