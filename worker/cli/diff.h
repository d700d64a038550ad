/* Shows a changeset, in colour on a terminal unless NO_COLOR is set. FORCE_COLOR asks for it elsewhere. */
#pragma once

#include "cli/changeset.h"

/* A line for each path, deletions first, and then the count of each kind. */
void diff_summarise(const struct changeset *changeset);

/* The same, and then each file's lines. Without whole, only the start of a deleted file is shown. */
int diff_show(const struct changeset *changeset, bool whole, struct error *err);

/* Every line of a file, with those that differ from before marked. before is absent for a file that is new. */
int diff_show_whole(const char *heading, const char *path, struct span before, struct span after, struct error *err);
