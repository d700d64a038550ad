#include "cli/api.h"
#include "cli/render.h"
#include "cli/report.h"
#include "common/process.h"
#include "common/text.h"

static void show_step(const cJSON *step)
{
    AUTO_JSON *fields = render_pick(step, ARGV("number", "kind", "outcome", "note", "model", "execution",
                                               "prompt_tokens", "reply_tokens", "started_at", "finished_at"));

    render_fields(fields);
    report_section("prompt", json_string(step, "prompt"));
    report_section("reply", json_string(step, "reply"));
}

static int show_steps(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_JSON *steps = api_call(api, API_GET(NULL), err, "/v1/runs/%s/steps", run_id);
    AUTO_JSON *rows = cJSON_CreateArray();
    const cJSON *step;
    int64_t number = 0;

    if (!steps)
        return -1;
    if (call->operands.count > 1 && !text_number(call->operands.items[1], 1, cJSON_GetArraySize(steps), &number))
        return error_set(err, "the run has %d steps, and \"%s\" is not one", cJSON_GetArraySize(steps),
                         call->operands.items[1]);
    if (call_flag(call, "json")) {
        render_json(number ? cJSON_GetArrayItem(steps, (int)number - 1) : steps);
        return 0;
    }
    cJSON_ArrayForEach (step, steps) {
        if (!number && !call_flag(call, "full")) {
            cJSON_AddItemToArray(rows,
                                 render_pick(step, ARGV("number", "kind", "model", "reply_tokens", "outcome", "note")));
        } else if (!number || json_integer(step, "number", 0) == number) {
            show_step(step);
            putchar('\n');
        }
    }
    if (rows->child)
        render_table(rows);
    else if (!steps->child)
        puts("The run has no steps.");
    return 0;
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, show_steps, err);
}

static const struct flag flags[] = {{"full", NULL, "show every prompt and reply", 0}, JSON_FLAG, {0}};

const struct command command_steps = {
    .name = "steps",
    .operands = "RUN [STEP]",
    .summary = "List a task's steps, or show one with its prompt and reply",
    .flags = flags,
    .fewest = 1,
    .most = 2,
    .run = run,
};
