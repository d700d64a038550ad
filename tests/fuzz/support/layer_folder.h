/*
 * A temporary folder for a layer. While it is open, a call of open or mkdir that would write outside it fails a check
 * before it reaches the kernel, so a bug that is found does the machine no harm.
 */
#pragma once

#include "common/json.h"

struct layer_contents {
    int64_t files, folders, bytes;
};

/* Returns the path of the empty folder. */
const char *layer_folder_open(void);

/* Checks that it holds only plain files and folders, all under files/, and that nothing is beside it. Empties it. */
struct layer_contents layer_folder_close(void);

/* The least that a layer of these contents may be said to weigh: an empty file or a folder takes room too. */
int64_t layer_least_bytes(struct layer_contents contents);

/* Checks a list of what was installed, which goes to the database. */
void layer_check_installed(const cJSON *installed);
