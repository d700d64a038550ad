#include "cli/database.h"
#include "cli/stack/install.h"
#include "common/files.h"

#include <unistd.h>

static int run(const struct call *call, struct error *err)
{
    const struct config *config = &call->config;
    const char *url = call_flag(call, "database-url") ? call_flag(call, "database-url") : config->database_url;
    AUTO_CLOSE int lock = -1;
    bool changed;

    if (!url) {
        error_set(err, "no database was named");
        return error_hint(err,
                          "Pass --database-url URL. For a private PostgreSQL, \"runmoat up\" is all that it takes.");
    }
    if ((folder_make(config->state_dir, 0755, err) < 0 || access(config->state_dir, W_OK) < 0) &&
        state_become_root(call->argv, "the credentials go in a system folder", err) < 0)
        return -1;
    lock = state_lock(config, err);
    if (lock < 0 || install_into(config, url, &changed, err) < 0 || state_set_external(config, err) < 0)
        return -1;
    printf("runmoat is %s. Each login is in %s, as NAME.url.\n"
           "Next: \"runmoat up\" starts one of each process for this database. Where runmoat's units are installed,\n"
           "so does \"systemctl enable --now runmoat.target\".\n",
           changed ? "installed" : "up to date", config->state_dir);
    return 0;
}

static const struct flag flags[] = {URL_FLAG, {0}};

const struct command command_init = {
    .name = "init",
    .operands = "",
    .summary = "Install into your own database, and write each process's credentials",
    .details = "The URL's role needs CREATE on the database and CREATEROLE. It need not be a superuser.",
    .flags = flags,
    .run = run,
};
