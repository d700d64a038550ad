/* Copies a user's folder into the "files" argument. */
#pragma once

#include "cli/command.h"

/* Reads the folder that --dir names, without what git would ignore, .git and .env files, unless --include asks. */
cJSON *folder_read(const struct call *call, struct error *err);

void folder_add_file(cJSON *files, const char *path, struct span content, bool executable);

/* The file's path within the folder, or NULL if it is elsewhere. The caller frees it. */
char *folder_relative(const char *folder, const char *path);
