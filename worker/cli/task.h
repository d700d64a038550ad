/* The request that "solve" makes. */
#pragma once

#include "cli/api.h"

/* For the command's "tried". Every task is a dry run: "apply" takes its program. */
void task_tried(const struct call *call);

/* Returns the new run's id, which the caller frees. */
char *task_submit(struct api *api, const struct call *call, struct error *err);
