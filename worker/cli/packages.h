/* The flag --package, and the files that it may name. */
#pragma once

#include "cli/command.h"

/*
 * Adds "packages" to a request, unless there are none, so that a run inherits those of --files-from. A list of packages
 * that is a file here is added to "files", with those that it includes, unless the run has it already.
 */
int packages_add(cJSON *body, const struct call *call, struct error *err);
