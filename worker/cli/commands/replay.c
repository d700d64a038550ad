#include "cli/api.h"
#include "cli/follow.h"
#include "cli/render.h"

#define DIFFERENT 1

static void print_differences(const cJSON *list, const char *heading, const char *none)
{
    const cJSON *item;

    fputs(list && list->child ? heading : none, stdout);
    cJSON_ArrayForEach (item, list)
        printf(" %s%s", item->valuestring, item->next ? "," : ".");
    putchar('\n');
}

static int replay(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_JSON *original = follow_run(api, run_id, FOLLOW_TO_END | FOLLOW_SILENT, err);
    AUTO_JSON *submitted = original ? api_call(api, API_POST(NULL), err, "/v1/runs/%s/replay", run_id) : NULL;
    const char *again = json_string(submitted, "id");
    AUTO_JSON *state = again ? follow_run(api, again, FOLLOW_TO_END | FOLLOW_SILENT | FOLLOW_CANCELS, err) : NULL;
    AUTO_JSON *comparison = state ? api_call(api, API_GET("with", again), err, "/v1/runs/%s/comparison", run_id) : NULL;

    if (!comparison)
        return -1;
    if (call_flag(call, "json")) {
        render_json(comparison);
    } else {
        printf("Replayed as %s: %s.\n", again, json_string(state, "status"));
        print_differences(json_get(comparison, "settings_differ"), "It did not run as the original did. Different:",
                          "The image, engine, limits and packages are the same.");
        print_differences(json_get(comparison, "results_differ"), "The results differ:", "The results are the same.");
    }
    return cJSON_IsTrue(json_get(comparison, "same")) ? 0 : DIFFERENT;
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, replay, err);
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_replay = {
    .name = "replay",
    .operands = "RUN",
    .summary = "Run a stored execution again, and compare",
    .details = "Exits with 1 if the results differ, and with 2 if it could not be replayed.",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .failure_status = 2,
    .run = run,
};
