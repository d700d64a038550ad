#include "cli/database.h"
#include "cli/render.h"
#include "cli/stack/postgres.h"
#include "common/text.h"
#include "executor/canary/self_test.h"
#include "executor/capacity.h"
#include "executor/engine/delegation.h"
#include "executor/engine/host_setup.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum finding {
    BAD = -1,
    GOOD,
    SKIPPED
};

/* A check that passes or is skipped leaves its remark in the error's message. */
static enum finding remark(enum finding finding, const char *text, struct error *err)
{
    error_set(err, "%s", text);
    return finding;
}

static enum finding check_kernel(const struct call *call, struct error *err)
{
    struct utsname kernel;

    uname(&kernel);
    if (strverscmp(kernel.release, "5.10") >= 0)
        return remark(GOOD, kernel.release, err);
    error_set(err, "Linux %s is too old", kernel.release);
    return error_hint(err, "Use 5.10 or later.");
}

static enum finding check_runtime(const struct call *call, struct error *err)
{
    struct host host = {.config = &call->config};
    enum finding finding = host_find_engine(&host, err) < 0 ? BAD : remark(GOOD, host.description, err);

    mem_release(&host.runtime);
    mem_release(&host.description);
    return finding;
}

static enum finding check_image(const struct call *call, struct error *err)
{
    struct image image;
    enum finding finding = image_open(&image, &call->config, err) < 0 ? BAD : remark(GOOD, image.digest, err);

    image_close(&image);
    return finding;
}

/* What check_containers found. */
static struct error why_not_nested = {.message = "no container was started"};
static struct error why_not_forked = {.message = "sandboxes do not nest"};
static bool has_started_one;

/* It gives up root, as a worker does, so it comes after the checks that need the caller's rights. */
static enum finding check_containers(const struct call *call, struct error *err)
{
    enum finding finding = BAD;
    struct decoys decoys = {.listener = -1};
    AUTO_JSON *findings = NULL;
    struct config config = call->config;
    struct host host;

    if (geteuid() != 0)
        return remark(SKIPPED, "starting one needs root: run \"sudo runmoat doctor\"", err);
    if (capacity_configure(&config, err) < 0)
        return BAD;
    if (host_open(&host, &config, uv_default_loop(), err) == 0 && decoys_open(&decoys, &host, err) == 0 &&
        self_test_run(&host, &decoys, &findings, err) == 0) {
        finding = remark(GOOD,
                         host.cgroup.unified ? "one started fully confined, on cgroup v2"
                                             : "one started fully confined, on cgroup v1",
                         err);
        why_not_nested = host.why_not_nested;
        if (host_nests(&host))
            why_not_forked = host.why_not_forked;
        has_started_one = true;
    }
    decoys_close(&decoys);
    host_close(&host);
    return finding;
}

static enum finding check_nesting(const struct call *call, struct error *err)
{
    if (!why_not_nested.message[0])
        return remark(GOOD, "sandboxes nest in a container that lasts", err);
    error_set(err, "%s%s", has_started_one ? "each execution gets a container of its own, which is slower: " : "",
              why_not_nested.message);
    return SKIPPED;
}

static enum finding check_templates(const struct call *call, struct error *err)
{
    if (!why_not_forked.message[0])
        return remark(GOOD, "interpreters are forked into sandboxes", err);
    error_set(err, "no interpreter is forked: %s", why_not_forked.message);
    return SKIPPED;
}

static enum finding check_postgres(const struct call *call, struct error *err)
{
    AUTO_FREE char *path = NULL;

    if (call->config.database_url || state_is_external(&call->config))
        return remark(SKIPPED, "not needed with a database of your own", err);
    path = postgres_program(&call->config, "initdb", err);
    return path ? remark(GOOD, path, err) : BAD;
}

static enum finding check_database(const struct call *call, struct error *err)
{
    AUTO_FREE char *url = database_url(call, LOGIN_USER, err);
    AUTO_DB *db = url ? database_open(call, LOGIN_USER, err) : NULL;

    if (!url)
        return SKIPPED;
    return db ? remark(GOOD, "reachable, with this version's schema", err) : BAD;
}

static void print_finding(const char *name, const char *word, const struct error *said)
{
    printf("%-8s %-11s ", word, name);
    text_show(stdout, said->message, SHOW_ONE_LINE);
    if (said->hint[0]) {
        printf("\n%-8s %-11s ", "", "fix:");
        text_show(stdout, said->hint, SHOW_ONE_LINE);
    }
    putchar('\n');
    fflush(stdout);
}

static int run(const struct call *call, struct error *err)
{
    static const struct {
        const char *name;
        enum finding (*check)(const struct call *call, struct error *err);
    } checks[] = {{"kernel", check_kernel},       {"runtime", check_runtime},    {"image", check_image},
                  {"postgresql", check_postgres}, {"database", check_database},  {"containers", check_containers},
                  {"nesting", check_nesting},     {"templates", check_templates}};
    AUTO_JSON *findings = cJSON_CreateArray();
    bool healthy = true;

    delegation_seek(call->argv);
    for (size_t i = 0; i < COUNT(checks); i++) {
        enum finding finding = checks[i].check(call, err);
        const char *word = finding == GOOD ? "ok" : finding == SKIPPED ? "skipped" : "problem";
        cJSON *item = json_append_object(findings);

        healthy = healthy && finding != BAD;
        cJSON_AddStringToObject(item, "check", checks[i].name);
        cJSON_AddStringToObject(item, "status", word);
        cJSON_AddStringToObject(item, "message", err->message);
        cJSON_AddStringToObject(item, "fix", err->hint);
        if (!call_flag(call, "json"))
            print_finding(checks[i].name, word, err);
    }
    if (call_flag(call, "json"))
        render_json(findings);
    return healthy ? 0 : 1;
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "Check this host, and say how to fix what is wrong",
    .flags = flags,
    .run = run,
};
