#include "cli/render.h"
#include "cli/session.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_DB *db = session_open(call, LOGIN_USER, err);
    AUTO_JSON *answers = cJSON_CreateArray();

    for (size_t i = 0; i < call->operands.count; i++) {
        AUTO_FREE char *run_id = db ? session_find_run(db, call->operands.items[i], err) : NULL;
        AUTO_ROWS *rows = run_id ? db_query(db, "select runmoat.cancel($1)", DB_ARGS(DB_TEXT(run_id)), err) : NULL;
        cJSON *answer = json_append_object(answers);

        if (!rows)
            return -1;
        cJSON_AddStringToObject(answer, "id", run_id);
        cJSON_AddBoolToObject(answer, "cancel", db_integer(rows, 0, 0) != 0);
        if (!call_flag(call, "json"))
            printf(db_integer(rows, 0, 0) ? "Cancelling %s.\n" : "%s has already finished.\n", run_id);
    }
    if (call_flag(call, "json"))
        render_json(answers);
    return 0;
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_cancel = {
    .name = "cancel",
    .operands = "RUN...",
    .summary = "Cancel runs",
    .flags = flags,
    .fewest = 1,
    .most = -1,
    .run = run,
};
