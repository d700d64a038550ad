/* All that the dashboard is told. dashboard/src/server/settings.ts reads it. */
#pragma once

#include "common/config.h"

/* The default of dashboard_listen is this port on loopback. */
#define DASHBOARD_USUAL_PORT 8421

/* Adds its own settings, and of this process's variables only the few that say whom to trust and how to show times. */
int dashboard_environment(const struct config *config, const char *database_url, struct strings *variables,
                          struct error *err);
