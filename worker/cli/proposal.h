/* What a task will execute if it is approved, and the owner's answer. */
#pragma once

#include "cli/api.h"

/* Fails unless the task awaits approval. */
cJSON *proposal_fetch(struct api *api, const char *run_id, struct error *err);

/* Prints all its code, whole, with what differs from the owner's files marked. Notes that this step was shown. */
int proposal_show(const char *run_id, const cJSON *proposal, struct error *err);

/* The answer counts only for this proposal's step. note may be NULL. */
int proposal_answer(struct api *api, const char *run_id, const cJSON *proposal, bool approved, const char *note,
                    struct error *err);
