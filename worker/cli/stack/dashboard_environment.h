/* The dashboard's whole environment. dashboard/src/server/settings.ts reads it. */
#pragma once

#include "common/config.h"
#include "common/json.h"

/* The default of dashboard_listen is this port on loopback. */
#define DASHBOARD_USUAL_PORT 8421

/* Adds its settings, and passes on only the variables for TLS authorities, the time zone and health checks. */
void dashboard_environment(const struct config *config, const cJSON *database, struct strings *variables);
