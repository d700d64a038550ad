/* Changing the configuration file. */
#pragma once

#include "common/config.h"

/* Fails if a variable gives the setting, since that would go before the file. */
int settings_file_check(const char *name, struct error *err);

/* Replaces the setting's line, or adds one. The file keeps its other lines, its owner, its group and its mode. */
int settings_file_set(const char *name, const char *value, struct error *err);
