#include "base/text.h"
#include "cli/render.h"
#include "cli/session.h"

#define MATCHING                                                                                                       \
    " from runmoat.runs where labels @> $1 and ($2::text is null or status = $2) order by queued_at desc limit $3) "   \
    "as r"

static const char AS_JSON[] =
    "select coalesce(json_agg(r), '[]')::text from ("
    "select id, kind, principal, language, status, reason, labels, idempotency_key, queued_at, started_at, finished_at,"
    "       exit_code, signal, passed, wall_ms, cpu_ms, peak_memory_bytes" MATCHING;

static const char AS_TABLE[] =
    "select coalesce(json_agg(r), '[]')::text from ("
    "select left(id::text, 8) as id, to_char(queued_at, 'YYYY-MM-DD HH24:MI:SS') as queued, language, status,"
    "       exit_code as exit, wall_ms, left(substring(left(source, 400) from '\\S[^\\r\\n]*'), 48) as source" MATCHING;

static const char *const statuses[] = {"queued",        "running",   "succeeded",     "failed",
                                       "compile_error", "timed_out", "out_of_memory", "output_limit",
                                       "cancelled",     "refused",   "sandbox_error"};

static int check_status(const char *status, struct error *err)
{
    AUTO_BUF known = {0};

    for (size_t i = 0; status && i < COUNT(statuses); i++) {
        if (span_is(span_of(status), statuses[i]))
            return 0;
        buf_printf(&known, "%s%s", i > 0 ? ", " : "", statuses[i]);
    }
    if (!status)
        return 0;
    error_set(err, "unknown status \"%s\"", status);
    return error_hint(err, "Use one of: %s.", known.data);
}

static int run(const struct call *call, struct error *err)
{
    const char *limit = call_flag(call, "limit") ? call_flag(call, "limit") : "20";
    AUTO_FREE char *labels = session_labels(call, err);
    struct db_params params = DB_ARGS(DB_TEXT(labels), DB_TEXT(call_flag(call, "status")), DB_TEXT(limit));
    AUTO_JSON *rows = NULL;
    AUTO_DB *db = NULL;
    int64_t count;

    if (!text_number(limit, 1, 100000, &count))
        return error_set(err, "--limit takes a number from 1 to 100000, not \"%s\"", limit);
    if (!labels || check_status(call_flag(call, "status"), err) < 0)
        return -1;
    db = session_open(call, LOGIN_USER, err);
    if (db && call_flag(call, "json"))
        return render_query(db, AS_JSON, params, err);
    rows = db ? db_json(db, AS_TABLE, params, err) : NULL;
    if (!rows)
        return -1;
    if (!rows->child)
        fputs("No runs. Start one with \"runmoat run FILE\".\n", stderr);
    render_table(rows);
    return 0;
}

static const struct flag flags[] = {
    {"status", "STATUS", "only runs with this status", 0},
    {"label", "NAME=VALUE", "only runs with this label (repeatable)", 0},
    {"limit", "N", "how many to show; 20 by default", 'n'},
    JSON_FLAG,
    {0},
};

const struct command command_list = {
    .name = "list",
    .operands = "",
    .summary = "List runs, newest first",
    .flags = flags,
    .run = run,
};
