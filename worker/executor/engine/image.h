/* A built sandbox image, and the definitions of the languages in it. */
#pragma once

#include "common/config.h"

struct image {
    char *folder; /* resolved, so that it stays the same when "current" moves */
    char *rootfs;
    char *digest;
    cJSON *languages; /* each language.json, by name */

    /* Only in one from image_mount */
    char *mounted; /* holds its two roots, read-only */
    int lock;      /* shared, on the folder, so that it is not pruned */
    int users;
};

int image_open(struct image *image, const struct config *config, struct error *err);
void image_close(struct image *image);

/* The version of each language, by name, from the Debian package that its definition names. */
cJSON *image_versions(const struct image *image);

/* Opens the configured image for containers, and mounts it beneath scratch. The caller is its one user. */
struct image *image_mount(const struct config *config, const char *scratch, bool gvisor, struct error *err);
struct image *image_hold(struct image *image);
void image_release(struct image **image);

/* Whether the configured path has come to name another image. */
bool image_is_replaced(const struct image *image, const struct config *config);

/* Mounts source on a new folder. Returns -1 with errno set. */
int image_bind_read_only(const char *source, const char *target, bool gvisor);
