/* Whether a layer that is in the cache may still be used. */
#pragma once

#include "executor/packages/cache.h"

/* evictions gives each evicted package's name, in lower case with dashes between its words, and the time in ms. */
int64_t freshness_last_eviction_ms(const cJSON *evictions);

/* False if it holds a package that has been evicted since, or is a day old and a spec has no exact version. */
bool freshness_holds(const struct layer *layer, const struct strings *specs, const cJSON *evictions);
