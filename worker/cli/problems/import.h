/* Stores a folder or a zip as a problem. */
#pragma once

#include "cli/api.h"

/*
 * Reads the package at path into the body of POST /v1/problems, which has a name and a problem already. Keys of that
 * problem stand. Cases that one request could not hold are stored on the way, and named in the body.
 */
int import_package(struct api *api, const struct call *call, const char *path, cJSON *body, struct error *err);
