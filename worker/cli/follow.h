/* Copies a run's output to this process's own: exactly, or on a terminal with nothing left that could act on it. */
#pragma once

#include "cli/api.h"

enum follow {
    FOLLOW_ONCE = 0,          /* what is there now */
    FOLLOW_TO_END = 1,        /* and what comes, until the run ends */
    FOLLOW_CANCELS = 2,       /* Ctrl-C cancels the run; a second one leaves it */
    FOLLOW_SILENT = 4,        /* only wait */
    FOLLOW_AS_TASK = 8,       /* all goes to standard error, and it returns when approval is awaited */
    FOLLOW_TYPING = 16,       /* standard input is sent to the run as it comes */
    FOLLOW_TELLS_TYPING = 32, /* it says so if a line is typed before the run has printed anything to ask for one */
};

struct follower {
    char cursor[48]; /* starts as "latest" */
    unsigned how;
    bool has_printed;
    size_t reply_bytes; /* how much of the current step's reply has been shown */
};

/* Returns the run as it then stands, without its source and output, or NULL. */
cJSON *follow_run(struct api *api, const char *run_id, unsigned how, struct error *err);

/* The same, from where it last left off. */
cJSON *follow_on(struct api *api, const char *run_id, struct follower *follower, struct error *err);

/* Whether standard input is a terminal that this process may read. */
bool follow_has_terminal(void);

/* Prints why a run ended, unless its program simply exited and failed no check. */
void follow_print_reason(const cJSON *run);

/* Whether its program came to an exit of its own, by a code or a signal. */
bool follow_has_exited(const cJSON *run);
