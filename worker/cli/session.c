#include "cli/session.h"

#include "db/migrate.h"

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

char *session_find_run(PGconn *db, const char *word, struct error *err)
{
    static const char last[] = "select id::text from runmoat.runs order by queued_at desc limit 1";
    static const char by_prefix[] = "select id::text from runmoat.runs"
                                    " where id between rpad(replace($1, '-', ''), 32, '0')::uuid"
                                    "              and rpad(replace($1, '-', ''), 32, 'f')::uuid limit 2";
    size_t length = strlen(word);
    bool is_last = strcmp(word, "last") == 0;
    AUTO_ROWS *rows = NULL;

    if (!is_last && (length < 4 || length > 36 || strspn(word, "0123456789abcdefABCDEF-") != length)) {
        error_set(err, "\"%s\" does not name a run", word);
        error_hint(err, "Give its id, at least the first 4 characters of it, or \"last\".");
        return NULL;
    }
    rows = is_last ? db_query(db, last, DB_NO_ARGS, err) : db_query(db, by_prefix, DB_ARGS(DB_TEXT(word)), err);
    if (!rows)
        return NULL;
    if (PQntuples(rows) == 1)
        return mem_string(PQgetvalue(rows, 0, 0));
    error_set(err, PQntuples(rows) == 0 ? "you have no run %s" : "more than one run begins with %s", word);
    error_hint(err, "\"runmoat list\" shows your runs.");
    return NULL;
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

int session_with_run(const struct call *call,
                     int (*act)(PGconn *db, const struct call *call, const char *run_id, struct error *err),
                     struct error *err)
{
    AUTO_DB *db = session_open(call, LOGIN_USER, err);
    AUTO_FREE char *run_id = db ? session_find_run(db, call->operands.items[0], err) : NULL;

    return run_id ? act(db, call, run_id, err) : -1;
}
