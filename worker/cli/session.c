#include "cli/session.h"

#include "common/db/migrate.h"

#include <string.h>

char *session_url(const struct call *call, enum login login, struct error *err)
{
    const char *url = call_flag(call, "database-url");

    url = url ? url : call->config.database_url;
    return url ? mem_string(url) : state_read_login(&call->config, login, err);
}

PGconn *session_open(const struct call *call, enum login login, struct error *err)
{
    AUTO_FREE char *url = session_url(call, login, err);
    PGconn *db = url ? db_connect(url, err) : NULL;

    if (url && !db && !call->config.database_url)
        error_hint(err, "The local stack seems to be down. Start it with \"make up\".");
    if (db && migrate_check(db, err) < 0)
        db_close(&db);
    return db;
}

char *session_labels(const struct call *call, struct error *err)
{
    AUTO_JSON *labels = cJSON_CreateObject();
    size_t at = 0;

    for (const char *label; (label = call_next(call, "label", &at));) {
        const char *equals = strchr(label, '=');
        AUTO_FREE char *name = equals ? span_string((struct span){label, (size_t)(equals - label)}) : NULL;

        if (!name || !name[0]) {
            error_set(err, "the label \"%s\" is not NAME=VALUE", label);
            return NULL;
        }
        cJSON_AddStringToObject(labels, name, equals + 1);
    }
    return json_print(labels);
}
