#include "bridge/bridge.h"
#include "cli/database.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_BRIDGE, err);

    return url ? bridge_run(&call->config, url, err) : -1;
}

const struct command command_bridge = {
    .name = "bridge",
    .operands = "",
    .summary = "Serve HTTP, WebSocket and MCP, in the foreground",
    .details = "It listens on bridge_listen. Started as root, it becomes the system user " BRIDGE_USER ".",
    .run = run,
};
