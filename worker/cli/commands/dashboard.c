#include "cli/stack/dashboard.h"
#include "cli/database.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_DASHBOARD, err);
    AUTO_DB *db = url ? database_open(call, LOGIN_DASHBOARD, err) : NULL;

    /* It was opened to check the login and the schema's version, as every other command does. */
    if (!db)
        return -1;
    db_close(&db);
    return dashboard_become(&call->config, url, err);
}

const struct command command_dashboard = {
    .name = "dashboard",
    .operands = "",
    .summary = "Serve the dashboard, in the foreground",
    .details = "It listens on dashboard_listen. Started as root, it becomes the system user " DASHBOARD_USER ".",
    .run = run,
};
