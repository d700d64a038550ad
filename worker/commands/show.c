#include "cli/report.h"
#include "cli/session.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_DB *db = session_open(call, LOGIN_USER, err);
    AUTO_FREE char *run_id = db ? session_find_run(db, call->operands.items[0], err) : NULL;

    if (!run_id)
        return -1;
    return call_flag(call, "json") ? report_run_json(db, run_id, err) : report_run(db, run_id, err);
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_show = {
    .name = "show",
    .operands = "RUN",
    .summary = "Show a run: its result, policy, source and output",
    .details = "RUN is an id, the start of one, or \"last\".",
    .flags = {flags},
    .fewest = 1,
    .most = 1,
    .run = run,
};
