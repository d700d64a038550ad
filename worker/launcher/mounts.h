/*
 * Images and layers, in the mount namespace that the launcher shares with its worker alone. An image's path is from
 * root's own settings. A layer is the worker's work, so it is opened beneath layer_dir, through no link, and mounted by
 * its descriptor.
 */
#pragma once

#include "launcher/state.h"

/* Mounts the scratch space, and layer_dir in it. Nothing that is mounted outlives the two processes. */
int mounts_prepare(struct state *state, struct error *err);

/* Gives the number in_use if the configured path still leads to that image. Otherwise mounts it under a new one. */
int mounts_open_image(struct state *state, uint64_t in_use, uint64_t *number, struct error *err);
struct mounted_image *mounts_find_image(struct state *state, uint64_t number);
void mounts_close_image(struct state *state, uint64_t number);

/* Returns a read-only mount of a layer's files that is attached nowhere, or -1. */
int mounts_clone_layer(const struct state *state, const unsigned char key[LAUNCH_KEY_BYTES], struct error *err);

/* Attaches the same at a new folder. */
int mounts_bind_layer(const struct state *state, const unsigned char key[LAUNCH_KEY_BYTES], const char *target,
                      struct error *err);
