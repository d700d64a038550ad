#pragma once

#include "common/db/db.h"
#include "executor/packages/layers.h"

/* Starts installing the sets that the setting prefetch_packages lists. The database gives their canonical form. */
int prefetch_start(struct layers *layers, const struct host *host, PGconn *db, struct error *err);
