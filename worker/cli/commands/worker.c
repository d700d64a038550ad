#include "executor/worker.h"
#include "cli/database.h"
#include "executor/engine/delegation.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_WORKER, err);

    if (!url)
        return -1;
    delegation_seek(call->argv);
    return worker_run(&call->config, url, err);
}

const struct command command_worker = {
    .name = "worker",
    .operands = "",
    .summary = "Claim executions and run them, in the foreground",
    .details =
        "Start it as root: it starts its launcher, and then becomes the user runmoat-worker. A first SIGTERM or\n"
        "Ctrl-C lets running executions finish; a second puts them back in the queue.",
    .run = run,
};
