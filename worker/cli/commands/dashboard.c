#include "cli/stack/dashboard.h"
#include "cli/database.h"
#include "common/db/migrate.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_DASHBOARD, err);
    AUTO_DB *db = url ? db_connect_primary(url, err) : NULL;
    AUTO_JSON *options = NULL;

    /* It is opened to check the login and the schema's version, and to learn what libpq makes of the URL. */
    if (!db || migrate_check(db, err) < 0)
        return -1;
    options = db_options(db, url);
    db_close(&db);
    return dashboard_become(&call->config, options, err);
}

const struct command command_dashboard = {
    .name = "dashboard",
    .operands = "",
    .summary = "Serve the dashboard, in the foreground",
    .details = "It listens on dashboard_listen. Started as root, it becomes the system user " DASHBOARD_USER ".",
    .run = run,
};
