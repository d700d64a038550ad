#include "cli/follow.h"
#include "cli/render.h"
#include "cli/session.h"

static const char AS_JSON[] =
    "select coalesce(json_agg(o order by attempt, number), '[]')::text from ("
    "    select attempt, number, stream, text, stored_at from runmoat.output where run_id = $1) as o";

static int print_logs(PGconn *db, const struct call *call, const char *run_id, struct error *err)
{
    bool json = call_flag(call, "json");
    unsigned how = (call_flag(call, "follow") ? FOLLOW_TO_END : FOLLOW_ONCE) | (json ? FOLLOW_SILENT : 0);
    AUTO_JSON *state = follow_run(db, run_id, how, err);

    if (!state)
        return -1;
    return json ? render_query(db, AS_JSON, DB_ARGS(DB_TEXT(run_id)), err) : 0;
}

static int run(const struct call *call, struct error *err)
{
    return session_with_run(call, print_logs, err);
}

static const struct flag flags[] = {
    {"follow", NULL, "go on printing until the run ends; Ctrl-C leaves it running", 'f'},
    JSON_FLAG,
    {0},
};

const struct command command_logs = {
    .name = "logs",
    .operands = "RUN",
    .summary = "Print a run's stdout and stderr",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
