/* One lease on a task: the steps that need no model, and then one call of a model. It runs on a thread of its own. */
#pragma once

#include "agent/model.h"
#include "common/db/db.h"

#include <stdatomic.h>

struct turn {
    const char *database_url;
    const struct model *local, *escalation;
    PGconn *db;            /* may be NULL; kept for the next turn */
    cJSON *claim;          /* {run, lease, token} */
    atomic_bool abandoned; /* the lease is lost, the run is cancelled, or the agent is stopping */
};

/* Connects with an agent's settings, and checks the schema's version. */
PGconn *turn_connect(const char *database_url, struct error *err);

/* A failure is only logged: the lease then expires, and the task resumes from its last saved step. */
void turn_run(struct turn *turn);
