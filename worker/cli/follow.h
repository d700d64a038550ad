/* Copies a run's output to this process's own: exactly, or on a terminal with nothing left that could act on it. */
#pragma once

#include "cli/api.h"

enum follow {
    FOLLOW_ONCE = 0,    /* what is there now */
    FOLLOW_TO_END = 1,  /* and what comes, until the run ends */
    FOLLOW_CANCELS = 2, /* Ctrl-C cancels the run; a second one leaves it */
    FOLLOW_SILENT = 4,  /* only wait */
};

/* Returns the run as it then stands, without its source and output, or NULL. */
cJSON *follow_run(struct api *api, const char *run_id, unsigned how, struct error *err);

/* Whether its program came to an exit of its own, by a code or a signal. */
bool follow_has_exited(const cJSON *run);
