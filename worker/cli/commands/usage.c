#include "cli/api.h"
#include "cli/render.h"
#include "common/process.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_API api = {0};
    AUTO_JSON *days = api_open(&api, call, LOGIN_USER, err) < 0
                          ? NULL
                          : api_call(&api,
                                     API_GET("tenant", call_flag(call, "tenant"), "since", call_flag(call, "since"),
                                             "until", call_flag(call, "until")),
                                     err, "/v1/usage");
    AUTO_JSON *rows = cJSON_CreateArray();
    const cJSON *day;

    if (!days)
        return -1;
    cJSON_ArrayForEach (day, days)
        cJSON_AddItemToArray(rows,
                             render_pick(day, ARGV("day", "principal", "tenant", "runs", "cpu_ms", "stored_bytes")));
    if (call_flag(call, "json"))
        render_json(days);
    else
        render_table(rows);
    return 0;
}

static const struct flag flags[] = {
    {"tenant", "NAME", "only this tenant's", 0},
    {"since", "DAY", "the first day, such as 2027-01-01", 0},
    {"until", "DAY", "the last day", 0},
    JSON_FLAG,
    {0},
};

const struct command command_usage = {
    .name = "usage",
    .operands = "",
    .summary = "Show runs, CPU time and stored bytes, by tenant and day",
    .flags = flags,
    .run = run,
};
