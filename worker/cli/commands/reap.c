#include "cli/command.h"
#include "cli/render.h"
#include "executor/engine/reaper.h"

#include <unistd.h>

static int run(const struct call *call, struct error *err)
{
    AUTO_JSON *removed = cJSON_CreateArray();
    int result;

    if (geteuid() != 0) {
        error_set(err, "removing containers needs root");
        return error_hint(err, "Use sudo.");
    }
    result = reaper_run(&call->config, removed, err);
    if (call_flag(call, "json"))
        render_json(removed);
    else if (removed->child)
        render_table(removed);
    else if (result == 0)
        puts("Nothing was left behind.");
    return result;
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_reap = {
    .name = "reap",
    .operands = "",
    .summary = "Remove containers whose worker is gone or whose deadline has passed",
    .details = "Needs root, and the workers' run_dir. Every worker does the same twice a minute.",
    .flags = flags,
    .run = run,
};
