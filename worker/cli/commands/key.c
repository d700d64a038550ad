#include "cli/api.h"
#include "cli/render.h"
#include "common/process.h"
#include "common/text.h"

static cJSON *ask(const struct call *call, struct api_request request, const char *path, struct error *err)
{
    AUTO_API api = {0};

    if (call_flag(call, "admin") && (call->config.url || call->config.database_url)) {
        error_set(err, "--admin is for the local stack, and %s says whom to act as",
                  call->config.url ? "RUNMOAT_URL with RUNMOAT_API_KEY" : "RUNMOAT_DATABASE_URL");
        error_hint(err, "Unset that, or leave out --admin.");
        return NULL;
    }
    if (api_open(&api, call, call_flag(call, "admin") ? LOGIN_ADMIN : LOGIN_USER, err) < 0)
        return NULL;
    return api_call(&api, request, err, "%s", path);
}

static int create(const struct call *call, struct error *err)
{
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;

    json_add_text(body, "name", call_flag(call, "name"));
    json_add_text(body, "lifetime", call_flag(call, "lifetime"));
    json_add_text(body, "tenant", call_flag(call, "tenant"));
    answer = ask(call, API_POST(body), "/v1/keys", err);
    if (!json_string(answer, "key"))
        return -1;
    if (call_flag(call, "json")) {
        render_json(answer);
    } else {
        text_show(stdout, json_string(answer, "key"), SHOW_ONE_LINE);
        putchar('\n');
    }
    return 0;
}

static int list(const struct call *call, struct error *err)
{
    AUTO_JSON *keys = ask(call, API_GET("tenant", call_flag(call, "tenant")), "/v1/keys", err);
    AUTO_JSON *rows = cJSON_CreateArray();
    const cJSON *key;

    if (!keys)
        return -1;
    cJSON_ArrayForEach (key, keys)
        cJSON_AddItemToArray(rows, render_pick(key, ARGV("id", "name", "principal", "tenant", "created_at",
                                                         "expires_at", "revoked_at")));
    if (call_flag(call, "json"))
        render_json(keys);
    else
        render_table(rows);
    return 0;
}

static int revoke_key(const struct call *call, struct error *err)
{
    AUTO_FREE char *path = mem_printf("/v1/keys/%s/revoke", call->operands.items[0]);
    AUTO_JSON *answer = ask(call, API_POST(NULL), path, err);

    if (answer && call_flag(call, "json"))
        render_json(answer);
    else if (answer)
        puts(cJSON_IsTrue(json_get(answer, "changed")) ? "Revoked." : "It was already revoked.");
    return answer ? 0 : -1;
}

static const struct flag flags[] = {{"name", "TEXT", "what it is for", 0},
                                    {"lifetime", "TIME", "such as \"90 days\"; by default, until it is revoked", 0},
                                    {"tenant", "NAME", "a key that acts only for this one of your end users", 0},
                                    {"admin", NULL, "on the local stack, act as its administrator", 0},
                                    JSON_FLAG,
                                    {0}};

const struct command command_key_create = {
    .name = "key create",
    .operands = "",
    .summary = "Make an API key that acts as you, and print it",
    .details = "Only its hash is kept, so it cannot be shown again.",
    .flags = flags,
    .run = create,
};

const struct command command_key_list = {
    .name = "key list",
    .operands = "",
    .summary = "List API keys",
    .flags = flags + 2,
    .run = list,
};

const struct command command_key_revoke = {
    .name = "key revoke",
    .operands = "ID",
    .summary = "End an API key, and those that were made with it",
    .flags = flags + 3,
    .fewest = 1,
    .most = 1,
    .run = revoke_key,
};
