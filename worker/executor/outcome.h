/* How a program's end is told: its status, its reason code, and a sentence for people. */
#pragma once

#include "executor/execution.h"

struct end {
    enum ending ending;
    bool of_compile;
    int32_t wait_status;
    const char *detail;
    const char *subject; /* what the sentence calls it, such as "program" */
};

/* docs/sql.md lists the statuses and the codes. A program that exited with 0 has no code. */
struct outcome {
    const char *status, *reason_code;
};

/* Appends the sentence to reason. The limits that it names are the execution's. */
struct outcome outcome_explain(const struct execution *execution, struct end end, struct buf *reason);
