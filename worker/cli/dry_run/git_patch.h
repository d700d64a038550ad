/* A changeset as a patch for "git apply". git has no way to state times, empty folders, or modes but 644 and 755. */
#pragma once

#include "cli/dry_run/changeset.h"

/* Appends the patch for the chosen edits. root is the full path of the folder that it is for. */
int git_patch_make(const struct changeset *changeset, const char *root, struct buf *out, struct error *err);
