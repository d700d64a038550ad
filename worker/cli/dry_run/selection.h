/* Applying only some of a run's changes. */
#pragma once

#include "cli/dry_run/changeset.h"

/*
 * Leaves chosen only the edits at or beneath these paths, and those that they cannot go without: the other half of a
 * move, a file's other hard links, and new folders that hold them. A path is relative to the folder, whose full path is
 * root, or else absolute. It fails for one at which the run changed nothing.
 */
int selection_narrow(struct changeset *changeset, const char *root, char *const *paths, size_t count,
                     struct error *err);
