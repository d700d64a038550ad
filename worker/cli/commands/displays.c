#include "cli/displays.h"
#include "cli/render.h"
#include "common/process.h"

static int show(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_JSON *displays = api_call(api, API_GET(NULL), err, "/v1/runs/%s/displays", run_id);
    AUTO_JSON *rows = cJSON_CreateArray();
    const cJSON *form;

    if (!displays)
        return -1;
    if (call_flag(call, "save"))
        return displays_save(displays, call_flag(call, "save"), err);
    cJSON_ArrayForEach (form, displays)
        cJSON_AddItemToArray(rows, render_pick(form, ARGV("number", "media_type")));
    if (call_flag(call, "json"))
        render_json(displays);
    else
        render_table(rows);
    return 0;
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, show, err);
}

static const struct flag flags[] = {{"save", "FOLDER", "write each as a file there, such as 1.png", 0}, JSON_FLAG, {0}};

const struct command command_displays = {
    .name = "displays",
    .operands = "RUN",
    .summary = "List or save the values, tables and plots that a run showed",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
