#include "cli/api.h"
#include "cli/follow.h"
#include "cli/render.h"

/* The chunks of every attempt, as the view runmoat.output has them. */
static int print_chunks(struct api *api, const char *run_id, struct error *err)
{
    AUTO_JSON *chunks = cJSON_CreateArray();
    AUTO_FREE char *cursor = NULL;
    int64_t attempt = 0, number = 0;

    for (bool more = true; more;) {
        AUTO_JSON *page = api_call(api, API_GET("cursor", cursor), err, "/v1/runs/%s/output", run_id);
        const cJSON *message;

        if (!json_string(page, "cursor"))
            return -1;
        cJSON_ArrayForEach (message, json_get(page, "messages")) {
            cJSON *chunk = json_string(message, "stream") ? json_append_object(chunks) : NULL;

            attempt = json_integer(message, "attempt", attempt);
            number = chunk ? number + 1 : 0;
            if (!chunk)
                continue;
            json_add_integer(chunk, "attempt", attempt);
            json_add_integer(chunk, "number", number);
            json_add_text(chunk, "stream", json_string(message, "stream"));
            json_add_text(chunk, "text", json_string(message, "text"));
        }
        mem_release(&cursor);
        cursor = mem_string(json_string(page, "cursor"));
        more = cJSON_IsTrue(json_get(page, "more"));
    }
    render_json(chunks);
    return 0;
}

static int print_logs(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    bool json = call_flag(call, "json");
    unsigned how = (call_flag(call, "follow") ? FOLLOW_TO_END : FOLLOW_ONCE) | (json ? FOLLOW_SILENT : 0);
    AUTO_JSON *state = follow_run(api, run_id, how, err);

    if (!state)
        return -1;
    return json ? print_chunks(api, run_id, err) : 0;
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, print_logs, err);
}

static const struct flag flags[] = {
    {"follow", NULL, "go on printing until the run ends; Ctrl-C leaves it running", 'f'},
    JSON_FLAG,
    {0},
};

const struct command command_logs = {
    .name = "logs",
    .operands = "RUN",
    .summary = "Print a run's stdout and stderr",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
