/* Brings live input from the database to the interactive runs that a worker holds. */
#pragma once

#include "common/db/link.h"
#include "executor/execution.h"

/* Sends the call for it on an idle link, if any is likely and any run still takes it. Returns whether it did. */
bool input_ask(struct workload *workload, struct link *link, link_reply *reply);

/* Takes that call's rows. */
void input_deliver(struct workload *workload, const PGresult *rows);
