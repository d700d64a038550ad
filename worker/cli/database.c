#include "cli/database.h"

#include "cli/stack/service.h"
#include "common/db/migrate.h"

static bool is_local_bridge(const struct config *config)
{
    AUTO_FREE char *local = service_detail(config, "bridge");
    struct span url = span_of(config->url);

    url.length -= span_ends(url, "/");
    return local && span_is(url, local);
}

char *database_url(const struct call *call, enum login login, struct error *err)
{
    const char *url = call_flag(call, "database-url") ? call_flag(call, "database-url") : call->config.database_url;

    if (url)
        return mem_string(url);
    /* Falling back to the local stack would check or change another installation than the one that the user named. */
    if (call->config.url && !is_local_bridge(&call->config)) {
        error_set(err, "this command needs the database, and RUNMOAT_URL names a bridge that is not the local stack's");
        error_hint(err, "Set RUNMOAT_DATABASE_URL to that installation's database, or unset RUNMOAT_URL.");
        return NULL;
    }
    return state_read_login(&call->config, login, err);
}

PGconn *database_open(const struct call *call, enum login login, struct error *err)
{
    AUTO_FREE char *url = database_url(call, login, err);
    PGconn *db = url ? db_connect(url, err) : NULL;

    if (url && !db && !call->config.database_url && !call_flag(call, "database-url") &&
        !state_is_external(&call->config))
        error_hint(err, "The local stack seems to be down. Start it with \"make up\".");
    if (db && migrate_check(db, err) < 0)
        db_close(&db);
    return db;
}
