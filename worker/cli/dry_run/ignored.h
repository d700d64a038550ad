/* What git would ignore in a folder, whether or not that is in a repository. */
#pragma once

#include "common/buf.h"

/* Adds the ignored paths beneath root/prefix to a sorted list. prefix is empty, or ends in "/". */
int ignored_find(const char *root, const char *prefix, struct strings *ignored, struct error *err);

bool ignored_has(const struct strings *ignored, const char *path, bool is_folder);
