/*
 * A checkout, or Node.js itself, often lies under a home folder that only its owner may enter. No permission is changed
 * for the dashboard's sake: in a mount namespace of this process's own, the closed folder is covered by an empty one,
 * and only what the dashboard needs is put back in its place, read-only.
 */
#pragma once

#include "common/error.h"

#include <pwd.h>

/* paths holds up to 3 absolute paths without links, then NULL. It does nothing if the user can reach them all. */
int dashboard_reach(const char *const *paths, const struct passwd *user, struct error *err);
