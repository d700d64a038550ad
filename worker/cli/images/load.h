#pragma once

#include "cli/images/store.h"
#include "executor/engine/docker_api.h"

/* Gives Docker one of the image's roots, as "NAME:TAG". Returns 1, 0 if Docker had it already, or -1. */
int load_root(const struct docker *docker, const struct held_image *image, const char *root, const char *reference,
              struct error *err);
