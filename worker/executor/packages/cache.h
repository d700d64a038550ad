/*
 * Installed sets of packages on disk, shared by a host's workers. Under layer_dir, which is "store" here:
 *
 *   ID/files/          a layer, which is mounted read-only; the id is random
 *   ID/manifest.json   its size and contents; its time is the last use, and it is locked while in use
 *   KEY.link           a link to the newest layer for a set; its time is when that was installed
 *   KEY.draft/         a layer that is being built, locked by its builder
 *
 * A set is installed again by pointing its link at a new layer, so one that is in use never changes.
 */
#pragma once

#include "common/crypto.h"
#include "common/json.h"

/* A layer that is in use, and so cannot be evicted. Starts as {0}. */
struct layer {
    char id[SHA256_HEX_SIZE];
    int fd;
    cJSON *installed; /* NULL unless it is held */
    int64_t age_s;
    int64_t last_eviction_ms; /* the time of the latest eviction that was known when it was installed, or 0 */
    bool is_awaited;          /* for layers.c: its holder has been told to ask again */
};

/* Opens the newest layer for a set. False if there is none. */
bool cache_use(const char *store, const char *key, struct layer *layer);
void cache_release(struct layer *layer);

/* The caller frees it. */
char *cache_draft_path(const char *store, const char *key);

/* The next three can take long. */

/* Returns 1 with a locked, empty draft in *lock; 0 if another worker is building it; or -1. */
int cache_begin(const char *store, const char *key, int *lock, struct error *err);

/* Makes the draft the set's newest layer, durably. */
int cache_commit(const char *store, const char *key, int lock, const cJSON *installed, int64_t bytes,
                 int64_t last_eviction_ms, struct error *err);

/* Removes abandoned drafts, layers that have been replaced, and those that were used longest ago until the rest fit. */
void cache_evict(const char *store, int64_t most_bytes);
