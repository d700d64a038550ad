/* Installs and upgrades the schema from the SQL that is built into the binary. */
#pragma once

#include "common/db/db.h"

/* The number of this binary's last migration. */
int migrate_version(void);

/* Does all that is due in one transaction, or nothing. Sets *changed if anything was due. */
int migrate_run(PGconn *db, bool *changed, struct error *err);

/* Fails unless the database's schema is this binary's, and says which of them is behind. */
int migrate_check(PGconn *db, struct error *err);

/* The same, for a version that has been read. */
int migrate_compare(int64_t installed, struct error *err);
