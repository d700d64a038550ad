#include "stack/dashboard.h"
#include "cli/session.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = session_url(call, LOGIN_DASHBOARD, err);

    return url ? dashboard_become(&call->config, url, err) : -1;
}

const struct command command_dashboard = {
    .name = "dashboard",
    .operands = "",
    .summary = "Serve the dashboard, in the foreground",
    .details = "It listens on dashboard_listen. Started as root, it becomes the system user " DASHBOARD_USER ".",
    .run = run,
};
