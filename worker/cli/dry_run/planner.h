/* Turns what a run did to its copy into a plan for the folder itself. */
#pragma once

#include "cli/dry_run/changeset.h"
#include "cli/dry_run/plan.h"

/*
 * Plans the chosen edits for the open folder, whose full path is root. It fails if one of their paths is no longer as
 * the run found it. applied is what earlier applies of this run have done: edits that it has made are taken out of the
 * chosen. With partial, a folder that the run removed is kept if it still holds something.
 */
int planner_plan(struct changeset *changeset, int folder, const char *root, const struct plan *applied, bool partial,
                 struct plan *out, struct error *err);
