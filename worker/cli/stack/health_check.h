/* Asking the local stack's processes how they are. common/health.h has their side. */
#pragma once

#include "common/config.h"
#include "common/json.h"

/* Makes NAME.socket in the stack's folder, in place of any earlier one. Returns it, listening, or -1. */
int health_check_listen(const struct config *config, const char *name);

/* Returns the process's answer, or NULL. *timed_out says that it is there, and gave none in that time. */
cJSON *health_check_ask(const struct config *config, const char *name, int timeout_ms, bool *timed_out);
