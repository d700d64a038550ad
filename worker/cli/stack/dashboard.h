/* The dashboard's built files, and the Node.js that runs them. */
#pragma once

#include "common/config.h"
#include "common/json.h"

#define DASHBOARD_USER "runmoat-dashboard"

/* Adds to the variables with which the local stack starts it, so that it is restarted when one changes. */
int dashboard_prepare(const struct config *config, struct strings *variables, struct error *err);

/* Replaces this process with the dashboard. database is what db_options gives. Returns only on failure. */
int dashboard_become(const struct config *config, const cJSON *database, struct error *err);
