#include "cli/api.h"
#include "cli/render.h"
#include "common/clock.h"
#include "common/text.h"

#define FOLLOW_PAUSE_MS 250

static void print_run(const struct call *call, const cJSON *run)
{
    AUTO_FREE char *line = mem_printf("%s %s", json_string(run, "cursor"), json_string(run, "run_id"));

    if (call_flag(call, "json")) {
        render_json(run);
        return;
    }
    text_show(stdout, line, SHOW_ONE_LINE);
    putchar('\n');
}

static int run(const struct call *call, struct error *err)
{
    AUTO_FREE char *cursor = call->operands.count > 0 ? mem_string(call->operands.items[0]) : NULL;
    AUTO_API api = {0};

    if (api_open(&api, call, LOGIN_USER, err) < 0)
        return -1;
    for (;;) {
        AUTO_JSON *page = api_call(&api, API_GET("after", cursor), err, "/v1/finished");
        const cJSON *runs = json_get(page, "runs"), *item;

        if (!runs)
            return -1;
        cJSON_ArrayForEach (item, runs)
            print_run(call, item);
        if (fflush(stdout) != 0 || (!runs->child && !call_flag(call, "follow")))
            return 0;
        if (!runs->child)
            clock_sleep_ms(FOLLOW_PAUSE_MS);
        mem_release(&cursor);
        cursor = json_string(page, "cursor") ? mem_string(json_string(page, "cursor")) : NULL;
    }
}

static const struct flag flags[] = {{"follow", NULL, "go on printing them as they end", 'f'}, JSON_FLAG, {0}};

const struct command command_finished = {
    .name = "finished",
    .operands = "[CURSOR]",
    .summary = "List the runs that have ended since a cursor, each once",
    .details = "Each line has a cursor and a run's id. Pass the last cursor that you have dealt with.",
    .flags = flags,
    .most = 1,
    .run = run,
};
