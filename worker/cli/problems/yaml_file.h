/* A YAML file of a package's, as JSON. */
#pragma once

#include "cli/problems/package.h"
#include "common/json.h"

/* Every scalar is a string, and a key with no value is left out. An empty file gives {}; any other that is not a
 * mapping, NULL. */
cJSON *yaml_file_read(const struct package *package, const char *path, struct error *err);
