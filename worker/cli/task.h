/* The request that "solve" makes. */
#pragma once

#include "cli/api.h"

/* Returns the new run's id, which the caller frees. */
char *task_submit(struct api *api, const struct call *call, struct error *err);
