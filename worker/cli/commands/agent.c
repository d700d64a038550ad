#include "agent/agent.h"
#include "cli/database.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_AGENT, err);

    return url ? agent_run(&call->config, url, err) : -1;
}

const struct command command_agent = {
    .name = "agent",
    .operands = "",
    .summary = "Work on tasks, in the foreground",
    .details =
        "docs/agent.md has the settings of its models. Started as root, it becomes the system user " AGENT_USER ".",
    .run = run,
};
