/* One run, for a person or as JSON. */
#pragma once

#include "db/db.h"

int report_run(PGconn *db, const char *run_id, struct error *err);
int report_run_json(PGconn *db, const char *run_id, struct error *err);
