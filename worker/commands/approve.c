#include "cli/api.h"

#include <stdio.h>

static int decide(struct api *api, const struct call *call, const char *run_id, const char *verb, struct error *err)
{
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;

    json_add_text(body, "note", call->operands.count > 1 ? call->operands.items[1] : NULL);
    answer = api_call(api, API_POST(body), err, "/v1/runs/%s/%s", run_id, verb);
    if (answer)
        printf("The run goes on. Follow it with \"runmoat logs --follow %s\".\n", run_id);
    return answer ? 0 : -1;
}

static int approve(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    return decide(api, call, run_id, "approve", err);
}

static int reject(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    return decide(api, call, run_id, "reject", err);
}

static int run_approve(const struct call *call, struct error *err)
{
    return api_with_run(call, approve, err);
}

static int run_reject(const struct call *call, struct error *err)
{
    return api_with_run(call, reject, err);
}

const struct command command_approve = {
    .name = "approve",
    .operands = "RUN [NOTE]",
    .summary = "Let a task execute the program that \"runmoat diff\" shows",
    .fewest = 1,
    .most = 2,
    .run = run_approve,
};

const struct command command_reject = {
    .name = "reject",
    .operands = "RUN [NOTE]",
    .summary = "Send a task's program back to the model, with your note",
    .fewest = 1,
    .most = 2,
    .run = run_reject,
};
