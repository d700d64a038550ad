#include "cli/database.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The connection goes in the environment, where other users cannot read its password. */
static int export_connection(const char *url, struct error *err)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);

    if (!options)
        return error_set(err, "the database's URL is not one that libpq can read");
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (option->val && option->envvar)
            setenv(option->envvar, option->val, 1);
    PQconninfoFree(options);
    return 0;
}

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, call_flag(call, "admin") ? LOGIN_ADMIN : LOGIN_USER, err);
    AUTO_STRINGS argv = {0};

    if (!url || export_connection(url, err) < 0)
        return -1;
    strings_add(&argv, "psql");
    for (size_t i = 0; i < call->operands.count; i++)
        strings_add(&argv, call->operands.items[i]);
    execvp("psql", argv.items);
    error_errno(err, "could not run psql");
    return error_hint(err, "Install it: apt-get install postgresql-client.");
}

static const struct flag flags[] = {{"admin", NULL, "connect as the local stack's administrator", 0}, {0}};

const struct command command_psql = {
    .name = "psql",
    .operands = "[PSQL-ARGUMENT...]",
    .summary = "Open psql on the database",
    .flags = flags,
    .most = -1,
    .passes_on = true,
    .run = run,
};
