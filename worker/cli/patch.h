/*
 * Applies a changeset to a user's folder: all of it or none. Every path is walked from the folder's descriptor one
 * name at a time, following no link.
 */
#pragma once

#include "cli/changeset.h"

/* Fails unless every file is as the run found it, and every path is one that may be written. */
int patch_check(int folder, const struct changeset *changeset, struct error *err);

/* Checks again, and applies. A folder that the deletions leave empty is removed. */
int patch_apply(int folder, const struct changeset *changeset, struct error *err);
