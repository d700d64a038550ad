/*
 * Installed sets of packages on disk, shared by a host's workers. Under layer_dir, which is "store" here:
 *
 *   KEY/files/          what is mounted, read-only
 *   KEY/manifest.json   its size and contents; its time is the last use, and it is locked while in use
 *   KEY.draft/          a layer that is being built, locked by its builder, or one that is being removed
 */
#pragma once

#include "common/crypto.h"
#include "common/json.h"

/* A layer that is in use, and so cannot be evicted. Starts with fd -1. */
struct layer {
    char key[SHA256_HEX_SIZE];
    int fd;
    cJSON *installed;
};

/* Opens the layer that layer->key names. False if there is none. */
bool cache_use(const char *store, struct layer *layer);
void cache_release(struct layer *layer);

/* The caller frees it. */
char *cache_draft_path(const char *store, const char *key);

/* The next three can take long. */

/* Returns 1 with a locked, empty draft in *lock; 0 if another worker is building it; or -1. */
int cache_begin(const char *store, const char *key, int *lock, struct error *err);

/* Makes the draft a layer, durably. */
int cache_commit(const char *store, const char *key, int lock, const cJSON *installed, int64_t bytes,
                 struct error *err);

/* Removes abandoned drafts, and the layers that were used longest ago until the rest fit. */
void cache_evict(const char *store, int64_t most_bytes);
