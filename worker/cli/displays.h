/* A run's displays, at a terminal or as files. */
#pragma once

#include "cli/api.h"

/* With with_text, prints each one's plain text on standard output. Says on standard error if there are images. */
int displays_print(struct api *api, const char *run_id, bool with_text, struct error *err);

/* Writes each form as FOLDER/NUMBER.EXTENSION, and prints its path. It replaces no file. */
int displays_save(const cJSON *displays, const char *folder, struct error *err);
