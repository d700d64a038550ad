/* What Docker is asked to create: what worker/launcher/bundle.c asks of an OCI runtime, in the Engine API's terms. */
#pragma once

#include "executor/engine/sandbox_spec.h"

/* Labels that tell which containers are runmoat's, and whether their worker still has them. */
#define DOCKER_LABEL_RUN_DIR "runmoat.run_dir"
#define DOCKER_LABEL_CGROUP "runmoat.cgroup"

/* Returns the request's body. */
cJSON *docker_spec(const struct host *host, const struct cgroup *cgroup, const struct sandbox_spec *spec);
