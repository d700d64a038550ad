#include "cli/command.h"
#include "cli/render.h"
#include "executor/engine/docker.h"
#include "launcher/reaper.h"

#include <string.h>
#include <unistd.h>

static void note(void *removed, const char *kind, const char *name, const char *worker_id, const char *why)
{
    cJSON *item = json_append_object(removed);

    json_add_text(item, "kind", kind);
    json_add_text(item, "name", name);
    json_add_text(item, "worker_id", worker_id);
    json_add_text(item, "why", why);
}

static int run(const struct call *call, struct error *err)
{
    AUTO_JSON *removed = cJSON_CreateArray();
    int result;

    if (geteuid() != 0) {
        error_set(err, "removing containers needs root");
        return error_hint(err, "Use sudo.");
    }
    result = reaper_run(call->config.run_dir, note, removed, err);
    if (strcmp(call->config.engine, "docker") == 0 && docker_reap(&call->config, removed, err) < 0)
        result = -1;
    if (call_flag(call, "json"))
        render_json(removed);
    else if (removed->child)
        render_table(removed);
    else if (result == 0)
        puts("Nothing was left behind.");
    return result;
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_reap = {
    .name = "reap",
    .operands = "",
    .summary = "Remove sandboxes whose worker is gone or whose deadline has passed",
    .details = "Needs root, and the workers' run_dir. Every launcher does the same twice a minute.",
    .flags = flags,
    .run = run,
};
