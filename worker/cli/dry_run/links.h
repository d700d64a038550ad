/*
 * A link may name a place in its own folder by an absolute path. The folder is /workspace in the sandbox, so such a
 * target is rewritten on the way in and on the way out. root is the folder's full path. The caller frees the results.
 */
#pragma once

#include "common/buf.h"

/* NULL for a target that is outside the folder here, but would be inside it in the sandbox. */
char *link_for_sandbox(const char *root, struct span target);

char *link_for_host(const char *root, struct span target);

/* What follows /workspace in a sandbox's absolute target, or NULL if the target is elsewhere. Nothing is allocated. */
const char *link_within_workspace(const char *target);
