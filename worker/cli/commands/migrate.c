#include "common/db/migrate.h"
#include "cli/database.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_ADMIN, err);
    AUTO_DB *db = url ? db_connect_primary(url, err) : NULL;
    bool changed;

    if (!db || migrate_run(db, &changed, err) < 0)
        return -1;
    if (call_flag(call, "json"))
        printf("{\"schema_version\":%d,\"changed\":%s}\n", migrate_version(), changed ? "true" : "false");
    else
        printf("The schema, its functions and their privileges are %s version %d.\n", changed ? "now at" : "already at",
               migrate_version());
    return 0;
}

static const struct flag flags[] = {URL_FLAG, JSON_FLAG, {0}};

const struct command command_migrate = {
    .name = "migrate",
    .operands = "",
    .summary = "Install or upgrade the schema",
    .details = "All of it happens in one transaction, or none does. It needs no superuser.",
    .flags = flags,
    .run = run,
};
