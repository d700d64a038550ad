#include "cli/follow.h"
#include "cli/render.h"
#include "cli/session.h"

#define DIFFERENT 1

static const char COMPARE[] =
    "with facts as (select r.id, jsonb_build_object("
    "        'status', r.status, 'exit_code', r.exit_code, 'signal', r.signal, 'passed', r.passed,"
    "        'stdout', sha256(r.stdout_raw), 'stderr', sha256(r.stderr_raw),"
    "        'changes', (select jsonb_agg(array[c.path, c.change, c.executable::text, sha256(c.after)::text])"
    "                      from runmoat.changes(r.id) as c)) as result,"
    "    (select jsonb_build_object('image', detail -> 'image', 'engine', detail -> 'engine', 'limits', detail -> "
    "'limits')"
    "       from runmoat.audit_events where chain_id = any (array[$1, $2]::uuid[]) and chain_id = r.id"
    "        and kind = 'execution.started' order by number desc limit 1)"
    "    || jsonb_build_object('packages', (select installed from runmoat.executions"
    "                                        where run_id = any (array[$1, $2]::uuid[]) and run_id = r.id)) as setting"
    "  from runmoat.runs as r where r.id = any (array[$1, $2]::uuid[]))"
    "select json_build_object('original', a.id, 'replay', b.id, 'same', a.result = b.result,"
    "    'results_differ', array(select k from jsonb_object_keys(a.result) as k where a.result -> k <> b.result -> k),"
    "    'settings_differ', array(select k from jsonb_object_keys(a.setting) as k where a.setting -> k <> b.setting -> "
    "k),"
    "    'original_status', a.result -> 'status', 'replay_status', b.result -> 'status',"
    "    'original_image', a.setting -> 'image', 'replay_image', b.setting -> 'image')::text"
    "  from facts as a, facts as b where a.id = $1 and b.id = $2";

static void print_differences(const cJSON *list, const char *heading, const char *none)
{
    const cJSON *item;

    fputs(list && list->child ? heading : none, stdout);
    cJSON_ArrayForEach (item, list)
        printf(" %s%s", item->valuestring, item->next ? "," : ".");
    putchar('\n');
}

static int replay(PGconn *db, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_JSON *original = follow_run(db, run_id, FOLLOW_TO_END | FOLLOW_SILENT, err);
    AUTO_FREE char *again =
        original ? db_text(db, "select runmoat.replay($1)::text", DB_ARGS(DB_TEXT(run_id)), err) : NULL;
    AUTO_JSON *state = again ? follow_run(db, again, FOLLOW_TO_END | FOLLOW_SILENT | FOLLOW_CANCELS, err) : NULL;
    AUTO_JSON *comparison = state ? db_json(db, COMPARE, DB_ARGS(DB_TEXT(run_id), DB_TEXT(again)), err) : NULL;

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
    return session_with_run(call, replay, err);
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
