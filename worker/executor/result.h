/* Says what became of an ended execution: its status, a reason that names the limit or cause, and its usage. */
#pragma once

#include "executor/execution.h"

/* Adds "result", or for a failure of ours "lost", to a report; or both, for a result that only a last attempt keeps. */
void result_report(const struct execution *execution, cJSON *report);
