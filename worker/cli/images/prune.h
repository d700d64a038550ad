#pragma once

#include "common/config.h"
#include "common/json.h"

/*
 * Removes from image_dir what nothing needs, or with dry_run only finds it. Appends {name, kind, action, reason} to
 * report for each image, and for each other entry that goes. Entries that runmoat did not make are left alone.
 */
int prune_images(const struct config *config, bool dry_run, cJSON *report, struct error *err);
