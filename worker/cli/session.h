/* What "session open" and "shell" share: their options, and opening a session with them. */
#pragma once

#include "cli/api.h"

/* clang-format off */
#define SESSION_FLAGS \
    {"language", "NAME", "a name from runmoat.languages; by default, the one that tasks use", 'l'}, \
    {"dir", "FOLDER", "copy this folder in as the workspace; the folder itself is never changed", 'd'}, \
    {"include", "PATTERN", "with --dir, also copy what matches, though it would be left out (repeatable)", 0}, \
    {"files-from", "RUN", "start from the files and packages of a run or a session", 0}, \
    {"package", "NAME", "a package, or a file that lists them (repeatable)", 'p'}, \
    {"env", "NAME[=VALUE]", "a variable for its cells; with no value, the one that you have (repeatable)", 'e'}, \
    {"memory", "MIB", "memory, in MiB", 'm'}, \
    {"idle-timeout", "TIME", "end it after this long with no cell, such as 90 or 10min", 0}, \
    {"label", "NAME=VALUE", "a label to find it by (repeatable)", 0}, \
    TENANT_FLAG
/* clang-format on */

/* Returns the new session's run, or NULL. */
cJSON *session_open(struct api *api, const struct call *call, struct error *err);

/* The name of the first language that has this member of /v1/languages true. The caller frees it. NULL on error. */
char *session_language_that(struct api *api, const char *member, struct error *err);
