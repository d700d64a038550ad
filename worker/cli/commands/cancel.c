#include "cli/api.h"
#include "cli/render.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_JSON *answers = cJSON_CreateArray();
    AUTO_API api = {0};

    if (api_open(&api, call, LOGIN_USER, err) < 0)
        return -1;
    for (size_t i = 0; i < call->operands.count; i++) {
        AUTO_FREE char *run_id = api_find_run(&api, call->operands.items[i], err);
        AUTO_JSON *done = run_id ? api_call(&api, API_POST(NULL), err, "/v1/runs/%s/cancel", run_id) : NULL;
        bool asked = cJSON_IsTrue(json_get(done, "changed"));
        cJSON *answer = json_append_object(answers);

        if (!done)
            return -1;
        cJSON_AddStringToObject(answer, "id", run_id);
        cJSON_AddBoolToObject(answer, "cancel", asked);
        if (!call_flag(call, "json"))
            printf(asked ? "Cancelling %s.\n" : "%s has already finished.\n", run_id);
    }
    if (call_flag(call, "json"))
        render_json(answers);
    return 0;
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_cancel = {
    .name = "cancel",
    .operands = "RUN...",
    .summary = "Cancel runs",
    .flags = flags,
    .fewest = 1,
    .most = -1,
    .run = run,
};
