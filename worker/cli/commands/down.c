#include "cli/database.h"
#include "cli/stack/postgres.h"
#include "cli/stack/services.h"

#include <unistd.h>

static int run(const struct call *call, struct error *err)
{
    const struct config *config = &call->config;
    AUTO_CLOSE int lock = -1;
    int services = 0, database = 0;

    if (access(config->state_dir, F_OK) == 0) {
        if (state_become_root(call->argv, "the worker runs as root", err) < 0)
            return -1;
        lock = state_lock(config, err);
        services = lock < 0 ? -1 : services_stop(config, err);
        database = services < 0 ? -1 : postgres_stop(config, err);
    }
    if (database < 0)
        return -1;
    if (services || database)
        printf("The local stack is down. Its data stays in %s.\n", config->state_dir);
    else
        puts("The local stack is not running.");
    return 0;
}

const struct command command_down = {
    .name = "down",
    .operands = "",
    .summary = "Stop the local stack, and keep its data",
    .details = "Running executions get 15 s to finish. Any that do not will run again after the next \"runmoat up\".",
    .run = run,
};
