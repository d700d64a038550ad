#include "cli/api.h"
#include "cli/report.h"

static int show(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    return call_flag(call, "json") ? report_run_json(api, run_id, err) : report_run(api, run_id, err);
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, show, err);
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_show = {
    .name = "show",
    .operands = "RUN",
    .summary = "Show a run: its result, policy, source and output",
    .details = "RUN is an id, the start of one, or \"last\".",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
