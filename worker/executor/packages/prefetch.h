#pragma once

#include "common/db/db.h"
#include "executor/packages/layers.h"

/* Has the sets in the setting prefetch_packages installed in the background. The database gives their canonical form.
 */
int prefetch_start(struct layers *layers, const struct host *host, PGconn *db, struct error *err);
