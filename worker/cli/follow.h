/* Copies a run's output to this process's own: exactly, or on a terminal with nothing left that could act on it. */
#pragma once

#include "db/db.h"

enum follow {
    FOLLOW_ONCE = 0,    /* what is there now */
    FOLLOW_TO_END = 1,  /* and what comes, until the run ends */
    FOLLOW_CANCELS = 2, /* Ctrl-C cancels the run; a second one leaves it */
    FOLLOW_SILENT = 4,  /* only wait */
};

/* Returns the run's status, reason, exit_code, passed, and whether its program exited, or NULL. */
cJSON *follow_run(PGconn *db, const char *run_id, unsigned how, struct error *err);
