/* A long-running process's log: one JSON object a line, on stderr. Source, output and secrets are never logged. */
#pragma once

#include "common/error.h"

/* Names the process in every later line. The strings must outlive it; id may be NULL. */
void log_identify(const char *process, const char *id);

/* The same as log_info, with "run_id" and "attempt_id". */
void log_attempt(const char *run_id, const char *attempt_id, const char *format, ...) PRINTF(3, 4);

void log_info(const char *format, ...) PRINTF(1, 2);
void log_error(const struct error *err);

/* A command's error is for a person, so it is not JSON: the message and the hint, with control characters escaped. */
void log_print_error(const struct error *err);
