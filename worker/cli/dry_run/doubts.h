/* Why applying a run's changes might not leave the folder as its script, run for real, would have. */
#pragma once

#include "cli/dry_run/changeset.h"

#include <stdio.h>

/*
 * The database's doubts are in the changeset already. This adds one for each chosen edit that is never made in a user's
 * folder, and takes that edit out of the chosen. folder is the open folder, and root its full path.
 */
void doubts_add_local(struct changeset *changeset, int folder, const char *root);

/* The same, for a folder that is not open. If it cannot be opened, it is taken to be empty. */
void doubts_add_local_at(struct changeset *changeset, const char *path);

bool doubts_exist(const struct changeset *changeset);

/* Lists each with how to mend it, under a heading. Prints nothing if there are none. */
void doubts_show(FILE *out, const struct changeset *changeset);
