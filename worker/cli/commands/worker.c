#include "executor/worker.h"
#include "cli/database.h"
#include "executor/engine/cgroup_tree.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_WORKER, err);

    if (!url)
        return -1;
    cgroup_tree_seek_delegation(call->argv);
    return worker_run(&call->config, url, err);
}

const struct command command_worker = {
    .name = "worker",
    .operands = "",
    .summary = "Claim executions and run them, in the foreground",
    .details =
        "Needs root. A first SIGTERM or Ctrl-C lets running executions finish; a second puts them back in the queue.",
    .run = run,
};
