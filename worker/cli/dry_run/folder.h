/* Copies a user's folder into the "files" argument. */
#pragma once

#include "cli/command.h"

struct folder_options {
    const char *script;                  /* a path in the folder that is copied whatever it is; or NULL */
    bool has_stand_ins;                  /* for a dry run: what is left out is there by name, size, mode and time */
    const struct strings *cache_folders; /* names of folders that an interpreter reads unasked; needed with stand-ins */
};

/* Reads the folder that --dir names, and lists on standard error what it leaves out. */
cJSON *folder_read(const struct call *call, struct folder_options options, struct error *err);

/* Returns the file's value. */
cJSON *folder_add_file(cJSON *files, const char *path, struct span content, bool executable);

/* The file's path within the folder, or NULL if it is elsewhere. The caller frees it. */
char *folder_relative(const char *folder, const char *path);
