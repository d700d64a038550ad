#include "cli/api.h"
#include "cli/confirm.h"
#include "cli/render.h"

#include <inttypes.h>

static int erase(const struct call *call, struct error *err)
{
    const char *tenant = call->operands.items[0], *principal = call_flag(call, "principal");
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;
    AUTO_API api = {0};

    if (api_open(&api, call, principal ? LOGIN_ADMIN : LOGIN_USER, err) < 0 ||
        confirm(call, err, "Destroy for good all the runs and keys of the tenant \"%s\"%s%s?", tenant,
                principal ? " of " : "", principal ? principal : "") < 0)
        return -1;
    json_add_text(body, "tenant", tenant);
    json_add_text(body, "principal", principal);
    answer = api_call(&api, API_POST(body), err, "/v1/tenants/erase");
    if (!answer)
        return -1;
    if (call_flag(call, "json")) {
        render_json(answer);
        return 0;
    }
    printf("Runs erased: %" PRId64 ". Keys ended: %" PRId64 ".\n", json_integer(answer, "erased", 0),
           json_integer(answer, "keys", 0));
    if (json_integer(answer, "later", 0) > 0)
        printf("Runs to be erased once they have stopped, or their holds end: %" PRId64 ".\n",
               json_integer(answer, "later", 0));
    return 0;
}

static const struct flag flags[] = {
    {"principal", "NAME", "for an administrator: whose tenant it is", 0}, YES_FLAG, JSON_FLAG, {0}};

const struct command command_tenant_erase = {
    .name = "tenant erase",
    .operands = "TENANT",
    .summary = "Cancel and erase a tenant's runs, and end its keys",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = erase,
};
