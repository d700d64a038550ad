#include "cli/render.h"
#include "cli/session.h"
#include "common/clock.h"

#include <string.h>

#define POLL_MS 200

static const char LIST[] =
    "select coalesce(json_agg(case when $2 then to_json(w) else json_build_object("
    "           'id', id, 'host', host, 'status', status, 'engine', engine, 'image', left(image, 19),"
    "           'executions', executions, 'slots', slots, 'started_at', date_trunc('second', started_at)) end"
    "       order by host, started_at), '[]')::text"
    "  from runmoat.workers as w where $1 or (stopped_at is null and lease_expires_at > now() - interval '1 hour')";

/* A host's name means all its workers. The start of an id must fit only one, or else it gives null. */
static const char NAMED[] =
    "select coalesce(json_agg(id) filter (where host = $1),"
    "                case when count(*) < 2 then coalesce(json_agg(id), '[]') end, 'null')::text"
    "  from runmoat.workers where lease_expires_at > now() and (host = $1 or starts_with(id::text, $1))";

static int list(PGconn *db, const struct call *call, struct error *err)
{
    bool as_json = call_flag(call, "json") != NULL;
    AUTO_JSON *workers =
        db_json(db, LIST, DB_ARGS(DB_TEXT(call_flag(call, "all") ? "t" : "f"), DB_TEXT(as_json ? "t" : "f")), err);

    if (!workers)
        return -1;
    if (as_json)
        render_json(workers);
    else if (workers->child)
        render_table(workers);
    else
        puts("No worker is running.");
    return 0;
}

static int find_named(PGconn *db, const struct call *call, struct strings *ids, struct error *err)
{
    for (size_t i = 1; i < call->operands.count; i++) {
        const char *word = call->operands.items[i];
        AUTO_JSON *found = db_json(db, NAMED, DB_ARGS(DB_TEXT(word)), err);

        if (!found)
            return -1;
        if (!found->child || !word[0]) {
            error_set(err,
                      cJSON_IsNull(found) ? "more than one worker's id begins with \"%.80s\""
                                          : "no live worker has the host or the id \"%.80s\"",
                      word);
            return error_hint(err, "\"runmoat workers\" lists them.");
        }
        json_strings(found, ids);
    }
    return 0;
}

static int wait_until_gone(PGconn *db, const char *id, struct error *err)
{
    for (;; clock_sleep_ms(POLL_MS)) {
        AUTO_FREE char *status =
            db_text(db, "select status from runmoat.workers where id = $1", DB_ARGS(DB_TEXT(id)), err);

        if (!status || strcmp(status, "draining") != 0)
            return status ? 0 : -1;
    }
}

static int drain(PGconn *db, const struct call *call, struct error *err)
{
    AUTO_STRINGS ids = {0};

    if (find_named(db, call, &ids, err) < 0)
        return -1;
    for (size_t i = 0; i < ids.count; i++)
        if (db_run(db, "select runmoat.drain($1)", DB_ARGS(DB_TEXT(ids.items[i])), err) < 0)
            return -1;
    for (size_t i = 0; i < ids.count && call_flag(call, "wait"); i++)
        if (wait_until_gone(db, ids.items[i], err) < 0)
            return -1;
    return list(db, call, err);
}

static int run(const struct call *call, struct error *err)
{
    const char *action = call->operands.count > 0 ? call->operands.items[0] : "list";
    bool listing = strcmp(action, "list") == 0 && call->operands.count < 2;
    AUTO_DB *db = NULL;

    if (!listing && (strcmp(action, "drain") != 0 || call->operands.count < 2)) {
        error_set(err, "expected \"list\", or \"drain\" and a worker");
        return error_hint(err, "Name a worker by its host, its id or the start of its id.");
    }
    db = session_open(call, LOGIN_ADMIN, err);
    return !db ? -1 : listing ? list(db, call, err) : drain(db, call, err);
}

static const struct flag flags[] = {{"all", NULL, "also list those that have stopped", 0},
                                    {"wait", NULL, "after drain, wait until they have stopped", 0},
                                    URL_FLAG,
                                    JSON_FLAG,
                                    {0}};

const struct command command_workers = {
    .name = "workers",
    .operands = "[list | drain WORKER...]",
    .summary = "List the workers, or have some finish their work and exit",
    .details = "WORKER is a host's name, an id or the start of one. Needs the role runmoat_admin.",
    .flags = flags,
    .most = -1,
    .run = run,
};
