#include "cli/database.h"
#include "common/db/conninfo.h"

#include <stdlib.h>
#include <unistd.h>

/* psql would take the first host that answers. It is sent to the primary, if there is one. */
static void prefer_primary(const char *url, cJSON *options)
{
    struct error ignored;
    bool may_have_several = conninfo_has_several_hosts(options) || !json_get(options, "host");
    AUTO_DB *db = may_have_several ? db_connect(url, &ignored) : NULL;

    if (db && !db_is_read_only(db))
        conninfo_set(options, "target_session_attrs", "read-write");
}

/* The connection goes in the environment, where other users cannot read its password. */
static int export_connection(const char *url, struct error *err)
{
    AUTO_JSON *options = conninfo_parse(url, err);
    PQconninfoOption *known;

    if (!options)
        return -1;
    prefer_primary(url, options);
    if (db_must_name_authorities(options)) {
        conninfo_set(options, "sslrootcert", conninfo_system_authorities());
        conninfo_set(options, "sslmode", "verify-full");
    }
    known = mem_checked(PQconninfoParse("", NULL));
    for (const PQconninfoOption *option = known; option->keyword; option++)
        if (option->envvar && json_string(options, option->keyword))
            setenv(option->envvar, json_string(options, option->keyword), 1);
    PQconninfoFree(known);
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
