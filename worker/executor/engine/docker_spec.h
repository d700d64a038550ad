/* What Docker is asked to create: sandbox/container.json, in the Engine API's terms. */
#pragma once

#include "executor/engine/engine.h"

/* Labels that tell the reaper which containers are runmoat's, and whether their worker still has them. */
#define DOCKER_LABEL_RUN_DIR "runmoat.run_dir"
#define DOCKER_LABEL_CGROUP "runmoat.cgroup"

/* Returns the request's body, or NULL. */
cJSON *docker_spec(const struct launch *launch, const struct container_spec *spec, struct error *err);
