#include "cli/api.h"

static int send_input(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_FREE char *line = call->operands.count > 1 ? mem_printf("%s\n", call->operands.items[1]) : NULL;
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;

    if (!line && !call_flag(call, "end"))
        return error_set(err, "there is nothing to send: give a LINE, or --end");
    json_add_text(body, "text", line);
    cJSON_AddBoolToObject(body, "end", call_flag(call, "end") != NULL);
    answer = api_call(api, API_POST(body), err, "/v1/runs/%s/input", run_id);
    return answer ? 0 : -1;
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, send_input, err);
}

static const struct flag flags[] = {{"end", NULL, "then close its input", 0}, {0}};

const struct command command_send = {
    .name = "send",
    .operands = "RUN [LINE]",
    .summary = "Send a line to an interactive run",
    .flags = flags,
    .fewest = 1,
    .most = 2,
    .run = run,
};
