/* Tells the files that hold passwords, tokens or private keys, so that they stay on the user's machine. */
#pragma once

#include "common/buf.h"

/* For a file or a folder, by its full path, in any letter case. */
bool credentials_by_name(const char *path, bool is_folder);

bool credentials_by_content(const char *path, struct span content);
