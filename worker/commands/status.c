#include "cli/render.h"
#include "cli/session.h"
#include "engine/image.h"
#include "stack/service.h"

#define NOT_RUNNING 3

static const char ACTIVITY[] =
    "select json_build_object("
    "    'workers', (select coalesce(json_agg(w), '[]') from ("
    "        select id, host, pid, engine, slots, executions from runmoat.workers where status = 'running') as w),"
    "    'audit', (select to_json(a) from runmoat.audit_status as a),"
    "    'queued', (select count(*) from runmoat.runs where status = 'queued'))::text";

/* Returns whether the database answers and has a worker. */
static bool describe(const struct config *config, cJSON *status)
{
    struct error err, no_image;
    AUTO_FREE char *url = state_read_login(config, LOGIN_ADMIN, &err);
    AUTO_DB *db = url ? db_connect(url, &err) : NULL;
    AUTO_JSON *activity = db ? db_json(db, ACTIVITY, DB_NO_ARGS, &err) : NULL;
    bool running = cJSON_GetArraySize(json_get(activity, "workers")) > 0;
    AUTO_FREE char *bridge = service_remark(config, "bridge");
    AUTO_FREE char *dashboard = service_remark(config, "dashboard");
    struct image image;

    image_open(&image, config, &no_image);
    cJSON_AddBoolToObject(status, "running", running);
    json_add_text(status, "problem", running ? NULL : activity ? "no worker is running" : err.message);
    json_add_text(status, "database_url", url);
    json_add_text(status, "bridge_url", bridge);
    json_add_text(status, "dashboard_url", dashboard);
    json_add_text(status, "image", image.rootfs);
    json_add_text(status, "image_digest", image.digest);
    json_add_text(status, "state_dir", config->state_dir);
    while (activity && activity->child) {
        cJSON *item = cJSON_DetachItemViaPointer(activity, activity->child);

        cJSON_AddItemToObject(status, item->string, item);
    }
    image_close(&image);
    return running;
}

static int run(const struct call *call, struct error *err)
{
    AUTO_JSON *status = cJSON_CreateObject();
    bool running = describe(&call->config, status);
    AUTO_JSON *workers = NULL;
    AUTO_JSON *audit = NULL;

    if (call_flag(call, "json")) {
        render_json(status);
        return running ? 0 : NOT_RUNNING;
    }
    workers = cJSON_DetachItemFromObjectCaseSensitive(status, "workers");
    audit = cJSON_DetachItemFromObjectCaseSensitive(status, "audit");
    render_fields(status);
    if (audit)
        puts("\nAudit log:");
    render_fields(audit);
    putchar('\n');
    render_table(workers);
    if (!running)
        puts("Start the local stack with \"make up\".");
    return running ? 0 : NOT_RUNNING;
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_status = {
    .name = "status",
    .operands = "",
    .summary = "Show the local stack, and how to connect to it",
    .details =
        "database_url is an administrator's, and includes its password. Exits with 3 if the stack is not running.",
    .flags = flags,
    .run = run,
};
