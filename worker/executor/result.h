/* Says what became of an ended execution: its status, a reason that names the limit or cause, and its usage. */
#pragma once

#include "executor/execution.h"

/*
 * Adds "result" to a report, or for a failure of ours "lost", which has the execution tried again. It adds both when
 * the worker may be to blame for the result: the database then retries, and keeps the result only on the last attempt.
 */
void result_report(const struct execution *execution, cJSON *report);
