#include "cli/report.h"
#include "cli/request.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_API api = {0};
    AUTO_FREE char *run_id = api_open(&api, call, LOGIN_USER, err) < 0
                                 ? NULL
                                 : request_submit(&api, call, call_flag(call, "interactive") != NULL, err);

    if (!run_id)
        return -1;
    if (call_flag(call, "json"))
        return report_run_json(&api, run_id, err);
    puts(run_id);
    return 0;
}

const struct command command_submit = {
    .name = "submit",
    .operands = REQUEST_OPERANDS,
    .summary = "Queue a program and print its run's id",
    .details = REQUEST_DETAILS,
    .flags = request_flags,
    .most = -1,
    .tried = request_tried,
    .run = run,
};
