#include "cli/database.h"
#include "cli/stack/install.h"
#include "cli/stack/postgres.h"
#include "cli/stack/services.h"
#include "executor/engine/image.h"

static int start_database(const struct config *config, struct error *err)
{
    bool external = state_is_external(config), changed;
    AUTO_FREE char *url = external ? state_read_login(config, LOGIN_ADMIN, err) : postgres_start(config, err);

    if (!url || install_into(config, url, &changed, err) < 0)
        return -1;
    return external ? 0 : install_user_schema(config, url, err);
}

static int run(const struct call *call, struct error *err)
{
    const struct config *config = &call->config;
    AUTO_CLOSE int lock = -1;
    struct image image;
    int started;

    if (state_become_root(call->argv, "the worker needs root to make containers", err) < 0)
        return -1;
    lock = state_lock(config, err);
    if (lock < 0 || image_open(&image, config, err) < 0)
        return -1;
    started = start_database(config, err) < 0 ? -1 : services_start(config, image.digest, err);
    image_close(&image);
    if (started < 0)
        return -1;
    printf("The local stack is %s, in %s. \"runmoat status\" shows how to connect.\n", started ? "up" : "already up",
           config->state_dir);
    return 0;
}

const struct command command_up = {
    .name = "up",
    .operands = "",
    .summary = "Start the local stack in the background",
    .details =
        "Starts a private PostgreSQL on loopback (or uses the database given to \"runmoat init\"), migrates it, and\n"
        "starts one of each process. One whose binary, image or settings are out of date is drained and replaced,\n"
        "and so is one that does not answer.",
    .run = run,
};
