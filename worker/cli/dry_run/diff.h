/* Shows a changeset, in colour on a terminal unless NO_COLOR is set. FORCE_COLOR asks for it elsewhere. */
#pragma once

#include "cli/dry_run/changeset.h"

/* Whether the summary would list anything. With only_chosen, it is of the edits that are to be applied. */
bool diff_has_lines(const struct changeset *changeset, bool only_chosen);

/* The count of each kind of change, and then a line for each path, deletions first. */
void diff_summarise(const struct changeset *changeset, bool only_chosen);

/* The same, and then each file's lines. Without whole, only the start of a deleted file is shown. */
int diff_show(const struct changeset *changeset, bool whole, struct error *err);

/* Every line of a file, with those that differ from before marked. before is absent for a file that is new. */
int diff_show_whole(const char *heading, const char *path, struct span before, struct span after, struct error *err);
