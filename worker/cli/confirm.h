/* Asking the user before something is destroyed, approved or granted. */
#pragma once

#include "cli/command.h"

#define YES_FLAG                                                                                                       \
    {                                                                                                                  \
        "yes", NULL, "do not ask", 'y'                                                                                 \
    }

/* Asks the question on standard error, unless --yes was given. Any answer but y or yes is an error, and so is none. */
int confirm(const struct call *call, struct error *err, const char *question_format, ...) PRINTF(3, 4);
