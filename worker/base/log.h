/* A long-running process's log: one JSON object a line, on stderr. Source, output and secrets are never logged. */
#pragma once

#include "base/error.h"

void log_info(const char *format, ...) PRINTF(1, 2);
void log_error(const struct error *err);
