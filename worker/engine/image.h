/* A built sandbox image, and the definitions of the languages in it. */
#pragma once

#include "base/config.h"

struct image {
    char *folder; /* resolved, so that it stays the same when "current" moves */
    char *rootfs;
    char *digest;
    cJSON *languages; /* each language.json, by name */
};

int image_open(struct image *image, const struct config *config, struct error *err);
void image_close(struct image *image);
