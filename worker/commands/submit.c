#include "cli/report.h"
#include "cli/request.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_DB *db = session_open(call, LOGIN_USER, err);
    AUTO_FREE char *run_id = db ? request_submit(db, call, err) : NULL;

    if (!run_id)
        return -1;
    if (call_flag(call, "json"))
        return report_run_json(db, run_id, err);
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
    .run = run,
};
