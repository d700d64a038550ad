/* The OCI bundle of one container, in the worker's scratch space. */
#pragma once

#include "executor/engine/engine.h"

/* Makes the folder, and writes config.json in it. */
int bundle_write(const char *bundle, const struct launch *launch, const struct container_spec *spec, struct error *err);
