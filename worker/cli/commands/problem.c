#include "cli/confirm.h"
#include "cli/problems/import.h"
#include "cli/render.h"
#include "cli/report.h"
#include "cli/request.h"
#include "common/process.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* A value that is not JSON is a string, so that a word needs no quotes. */
static int add_settings(cJSON *problem, const struct call *call, struct error *err)
{
    size_t at = 0;

    for (const char *word; (word = call_next(call, "set", &at));) {
        AUTO_FREE char *key = span_string((struct span){word, strcspn(word, "=")});
        struct error ignored;
        cJSON *value;

        if (!strchr(word, '='))
            return error_set(err, "--set takes KEY=VALUE, not \"%s\"", word);
        value = json_parse_exact(strchr(word, '=') + 1, &ignored);
        cJSON_DeleteItemFromObjectCaseSensitive(problem, key);
        cJSON_AddItemToObject(problem, key, value ? value : cJSON_CreateString(strchr(word, '=') + 1));
    }
    return 0;
}

static int import(const struct call *call, struct error *err)
{
    const char *path = call->operands.items[0], *dot = strrchr(path, '.');
    bool is_json = dot && strcasecmp(dot, ".json") == 0;
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;
    AUTO_API api = {0};

    if (!call_flag(call, "name"))
        return error_set(err, "--name must say what to call the problem");
    json_add_text(body, "name", call_flag(call, "name"));
    if (!cJSON_AddItemToObject(body, "problem", is_json ? request_read_problem(path, err) : cJSON_CreateObject()) ||
        add_settings(json_get(body, "problem"), call, err) < 0 || api_open(&api, call, LOGIN_USER, err) < 0 ||
        (!is_json && import_package(&api, call, path, body, err) < 0))
        return -1;
    answer = api_call(&api, API_POST(body), err, "/v1/problems");
    if (answer && call_flag(call, "json")) {
        render_json(answer);
    } else if (answer) {
        text_show(stdout, call_flag(call, "name"), SHOW_ONE_LINE);
        printf(" is at version %d, with %d cases.\n", (int)json_integer(answer, "version", 0),
               (int)json_integer(answer, "cases", 0));
    }
    return answer ? 0 : -1;
}

static void print_table(const cJSON *objects, const char *const *names)
{
    AUTO_JSON *rows = cJSON_CreateArray();
    const cJSON *object;

    cJSON_ArrayForEach (object, objects)
        cJSON_AddItemToArray(rows, render_pick(object, names));
    render_table(rows);
}

static int list(const struct call *call, struct error *err)
{
    AUTO_API api = {0};
    AUTO_JSON *problems =
        api_open(&api, call, LOGIN_USER, err) < 0 ? NULL : api_call(&api, API_GET(NULL), err, "/v1/problems");

    if (problems && call_flag(call, "json"))
        render_json(problems);
    else if (problems)
        print_table(problems, ARGV("name", "version", "cases", "bytes", "created_at"));
    return problems ? 0 : -1;
}

static cJSON *fetch(struct api *api, const struct call *call, const char *path, struct error *err)
{
    return api_call(api, API_GET("name", call->operands.items[0], "version", call_flag(call, "version")), err, "%s",
                    path);
}

static int show(const struct call *call, struct error *err)
{
    AUTO_API api = {0};
    AUTO_JSON *problem = api_open(&api, call, LOGIN_USER, err) < 0 ? NULL : fetch(&api, call, "/v1/problem", err);
    AUTO_JSON *fields = render_pick(problem, ARGV("name", "version", "cases", "bytes", "sha256", "created_at"));
    AUTO_JSON *tests = NULL;

    if (!problem || !cJSON_AddItemToObject(problem, "case_list", fetch(&api, call, "/v1/problem/cases", err)))
        return -1;
    if (call_flag(call, "json")) {
        render_json(problem);
        return 0;
    }
    tests = cJSON_DetachItemFromObjectCaseSensitive(json_get(problem, "settings"), "tests");
    render_fields(fields);
    render_fields(json_get(problem, "settings"));
    report_section("tests", cJSON_GetStringValue(tests));
    if (json_integer(problem, "cases", 0) > 0) {
        putchar('\n');
        print_table(json_get(problem, "case_list"), ARGV("number", "name", "sample", "input_bytes", "expected_bytes"));
    }
    return 0;
}

static int delete (const struct call *call, struct error *err)
{
    const char *name = call->operands.items[0], *principal = call_flag(call, "principal");
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;
    AUTO_API api = {0};

    json_add_text(body, "name", name);
    json_add_text(body, "principal", principal);
    if (api_open(&api, call, principal ? LOGIN_ADMIN : LOGIN_USER, err) < 0 ||
        confirm(call, err, "Destroy every version of the problem %s?", name) < 0)
        return -1;
    answer = api_call(&api, API_POST(body), err, "/v1/problems/delete");
    if (answer && !cJSON_IsTrue(json_get(answer, "changed")))
        return error_set(err, "there is no problem \"%s\"", name);
    if (answer && call_flag(call, "json"))
        render_json(answer);
    return answer ? 0 : -1;
}

static const struct flag import_flags[] = {
    {"name", "NAME", "what to call it; an existing problem gets a new version", 0},
    {"set", "KEY=VALUE", "one of a problem's keys, such as cpu_timeout_ms=2000 (repeatable)", 0},
    {"ignore", "NAME", "import a package without something that it asks for (repeatable)", 0},
    JSON_FLAG,
    {0},
};

const struct command command_problem_import = {
    .name = "problem import",
    .operands = "PATH",
    .summary = "Store a problem to grade solutions against",
    .details =
        "PATH is a Kattis package, a folder of NAME.in with NAME.ans or NAME.out, a zip of either, or a .json file\n"
        "with a problem's keys. Then: runmoat run --problem NAME FILE",
    .flags = import_flags,
    .fewest = 1,
    .most = 1,
    .run = import,
};

static const struct flag list_flags[] = {JSON_FLAG, {0}};

const struct command command_problem_list = {
    .name = "problem list", .operands = "", .summary = "List your problems", .flags = list_flags, .run = list};

static const struct flag show_flags[] = {{"version", "N", "an earlier version", 0}, JSON_FLAG, {0}};

const struct command command_problem_show = {
    .name = "problem show",
    .operands = "NAME",
    .summary = "Show a problem's settings and cases",
    .flags = show_flags,
    .fewest = 1,
    .most = 1,
    .run = show,
};

static const struct flag delete_flags[] = {
    {"principal", "NAME", "as an administrator, whose problem it is", 0}, YES_FLAG, JSON_FLAG, {0}};

const struct command command_problem_delete = {
    .name = "problem delete",
    .operands = "NAME",
    .summary = "Destroy every version of a problem",
    .details = "A run that was graded against it keeps it until that run is erased.",
    .flags = delete_flags,
    .fewest = 1,
    .most = 1,
    .run = delete,
};
