/* The layers that one sandbox is to have: one for each language whose packages are named. */
#pragma once

#include "executor/engine/sandbox_spec.h"
#include "executor/packages/layers.h"

/* Starts as {0}. */
struct layer_set {
    struct layer at[LAYER_MOUNTS];
    cJSON *installed; /* what they all hold, for the result; NULL until every one is ready */
};

/*
 * Returns as layers_get does: 1 once the set holds them all, 0 to be asked again with the same specs, or -1. own is the
 * language of the specs that have no prefix, as specs.h describes. evicted is NULL, or a claim's JSON: for each
 * language, what freshness.h describes.
 */
int layer_set_get(struct layer_set *set, struct layers *layers, struct image *image, const cJSON *own,
                  const struct strings *specs, const char *evicted, struct error *err);

/* Lets the layers be evicted, and leaves the set as it started. */
void layer_set_release(struct layer_set *set);

static inline bool layer_set_any(const struct layer_set *set)
{
    return set->installed != NULL;
}

/* They point into the set. */
static inline struct layer_ids layer_set_ids(const struct layer_set *set)
{
    struct layer_ids ids = {0};

    for (int mount = 0; mount < LAYER_MOUNTS; mount++)
        ids.at[mount] = set->at[mount].installed ? set->at[mount].id : NULL;
    return ids;
}
