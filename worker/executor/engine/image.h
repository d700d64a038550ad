/* A built sandbox image, and the definitions of the languages in it. */
#pragma once

#include "common/config.h"
#include "executor/engine/launcher.h"

#define IMAGE_HINT "Build one with \"make image\"."

struct image {
    char *folder; /* resolved, so that it stays the same when "current" moves */
    char *rootfs;
    char *digest;

    /* Only in one from image_mounted, so that root parses nothing of an image's */
    cJSON *languages; /* each language.json, by name */
    struct launcher *launcher;
    uint64_t number;
    int users;
};

/* The caller frees it. */
char *image_configured_path(const struct config *config);

int image_open(struct image *image, const struct config *config, struct error *err);
void image_close(struct image *image);

/* The version of each language, by name, from the Debian package that its definition names. */
cJSON *image_versions(const struct image *image);

/* Reads an image that the launcher has mounted. The caller is its one user, and the last to release it has it
 * unmounted. */
struct image *image_mounted(struct launcher *launcher, const char *scratch, uint64_t number, struct error *err);
struct image *image_hold(struct image *image);
void image_release(struct image **image);
