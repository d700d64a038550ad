/* A connection to the database, for the commands that cannot work through a bridge. The others use api.h. */
#pragma once

#include "cli/command.h"
#include "cli/stack/state.h"
#include "common/db/db.h"

#define URL_FLAG                                                                                                       \
    {                                                                                                                  \
        "database-url", "URL", "the database, as a libpq URL or connection string", 0                                  \
    }

/* By --database-url, else the setting, else the local stack's login. The caller frees it. */
char *database_url(const struct call *call, enum login login, struct error *err);

/* Connects, and checks that the schema is this binary's. */
PGconn *database_open(const struct call *call, enum login login, struct error *err);
