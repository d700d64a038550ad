#include "cli/api.h"
#include "cli/render.h"

static int evict(const struct call *call, struct error *err)
{
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;
    AUTO_API api = {0};

    json_add_text(body, "language", call->operands.items[0]);
    json_add_text(body, "name", call->operands.items[1]);
    json_add_text(body, "reason", call_flag(call, "reason"));
    if (api_open(&api, call, LOGIN_ADMIN, err) < 0)
        return -1;
    answer = api_call(&api, API_POST(body), err, "/v1/packages/evict");
    if (!answer)
        return -1;
    if (call_flag(call, "json"))
        render_json(answer);
    else
        printf("Evicted %s. The next run that needs it installs it afresh.\n", call->operands.items[1]);
    return 0;
}

static const struct flag flags[] = {{"reason", "TEXT", "why, for the audit log", 0}, JSON_FLAG, {0}};

const struct command command_package_evict = {
    .name = "package evict",
    .operands = "LANGUAGE NAME",
    .summary = "Have every worker install a package afresh",
    .details = "It applies to every version, and to sets that have the package as a dependency.",
    .flags = flags,
    .fewest = 2,
    .most = 2,
    .run = evict,
};
