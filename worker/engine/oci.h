/* The "oci" engine: a bundle for each container, and the runtime that starts it. The runtime leaves cgroups alone. */
#pragma once

#include "engine/container.h"

/* Sets host->runtime and host->engine. */
int oci_find_runtime(struct host *host, struct error *err);

int oci_write_bundle(const struct host *host, const char *name, uid_t host_id, const struct container_spec *spec,
                     struct error *err);

/* In a child whose standard streams are to be the runner's. Returns only if the runtime could not be started. */
void oci_exec(const struct host *host, const char *name);

/* Once the container has no process left. */
void oci_remove(const struct host *host, const char *name);
