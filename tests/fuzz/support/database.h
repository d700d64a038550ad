/* Stands in for the store and the database behind it: reads an execution's reports as runmoat_worker.store does. */
#pragma once

#include "executor/execution.h"

/* What is stored of one attempt. Starts as {0}. */
struct database {
    struct buf data[2], text[2]; /* by stream */
    int chunks;
    cJSON *last_report;
};

/*
 * Makes the execution's report, checks it, and takes its output. A batch that is not answered is taken all the same,
 * and must come again unchanged.
 */
void database_store(struct database *database, struct execution *execution, bool answered);

void database_free(struct database *database);
