/* Starts crun, runc or runsc inside a container's cgroup, and tells it to leave cgroups alone. */
#pragma once

#include "launcher/state.h"

/* Gives the worker's ends of its stdin, stdout and stderr. It does not wait: a runtime that fails says why on the last.
 */
int runtime_start(const struct state *state, struct launch *launch, const struct launch_request *request, int ends[3],
                  struct error *err);

/* Mounts the request's layers in a container of crun's or runc's. Fails if that has not yet started. */
int runtime_add_layers(const struct state *state, const struct launch *launch, const struct launch_request *request,
                       struct error *err);

/* With no cgroups of its own, this is all that the runtime's "delete" would do, and it costs no process. */
void runtime_clean_up(const struct state *state, const struct launch *launch);
