/*
 * A job's packages, as functions/private/packages.sql writes them. One that begins "LANGUAGE:" is that language's, and
 * any other is of the job's own language.
 */
#pragma once

#include "executor/engine/image.h"

/* Adds those that are owner's, without their prefix. Both languages are definitions from an image. */
void specs_of_language(const struct strings *specs, const cJSON *own, const cJSON *owner, struct strings *out);

/* "PATH=...", with the folders of these packages' programs before the image's. The caller frees it. */
char *specs_path_variable(const struct image *image, const cJSON *own, const struct strings *specs);
