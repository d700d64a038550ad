#include "cli/diff.h"
#include "cli/proposal.h"

static int show_diff(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_CHANGESET changeset = {0};
    AUTO_JSON *proposal = NULL;

    if (call_flag(call, "json"))
        return api_print(api_call(api, API_GET(NULL), err, "/v1/runs/%s/changes", run_id));
    proposal = proposal_fetch(api, run_id, err);
    if (proposal)
        return proposal_show(run_id, proposal, err);
    if (err->number != -API_CONFLICT)
        return -1;
    return changeset_read(api, run_id, &changeset, err) < 0 ? -1 : diff_show(&changeset, true, err);
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, show_diff, err);
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_diff = {
    .name = "diff",
    .operands = "RUN",
    .summary = "Show what a run deleted, modified and added",
    .details =
        "For a task that awaits approval, it shows all that would be executed.\nIn JSON, before and after are base64.",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
