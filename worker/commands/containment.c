/* Commands that are one request each, which says whether it changed anything. */
#include "base/crypto.h"
#include "cli/api.h"
#include "cli/render.h"

enum subject {
    NOTHING,
    PRINCIPAL,
    RUN
};

struct action {
    enum subject subject;
    const char *word;
    const char *done, *already;
};

static int act(const struct call *call, const struct action *action, struct error *err)
{
    static const char *const folders[] = {"", "/principals/", "/runs/"};
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_FREE char *subject = NULL;
    AUTO_JSON *answer = NULL;
    AUTO_API api = {0};

    if (api_open(&api, call, LOGIN_ADMIN, err) < 0)
        return -1;
    /* An administrator may act on a run that it cannot read, so a whole id is not looked up. */
    if (action->subject == RUN && !crypto_parse_uuid(call->operands.items[0], (unsigned char[UUID_BYTES]){0}))
        subject = api_find_run(&api, call->operands.items[0], err);
    else
        subject = mem_string(action->subject != NOTHING ? call->operands.items[0] : "");
    json_add_text(body, "reason", call_flag(call, "reason"));
    if (subject)
        answer = api_call(&api, API_POST(body), err, "/v1%s%s/%s", folders[action->subject], subject, action->word);
    if (!answer)
        return -1;
    if (call_flag(call, "json"))
        render_json(answer);
    else
        puts(cJSON_IsTrue(json_get(answer, "changed")) ? action->done : action->already);
    return 0;
}

/* Erasing takes all but the first. */
static const struct flag flags[] = {{"reason", "TEXT", "why, for the audit log", 0}, JSON_FLAG, {0}};

#define COMMAND(word, kind, operand, text, options, ...)                                                               \
    static int run_##word(const struct call *call, struct error *err)                                                  \
    {                                                                                                                  \
        return act(call, &(struct action){kind, #word, __VA_ARGS__}, err);                                             \
    }                                                                                                                  \
    const struct command command_##word = {.name = #word,                                                              \
                                           .operands = (operand),                                                      \
                                           .summary = (text),                                                          \
                                           .flags = (options),                                                         \
                                           .fewest = (kind) != NOTHING,                                                \
                                           .most = (kind) != NOTHING,                                                  \
                                           .run = run_##word}

COMMAND(erase, RUN, "RUN", "Destroy a run's content for good; its proofs stay valid", flags + 1, "Erased.",
        "It was already erased.");
COMMAND(hold, RUN, "RUN", "Keep a run from being erased", flags, "It is on hold.", "It was already on hold.");
COMMAND(release, RUN, "RUN", "End a hold", flags, "Released.", "It was not on hold.");
COMMAND(suspend, PRINCIPAL, "PRINCIPAL", "Cancel a principal's runs and shut it out", flags,
        "Suspended; its runs are being cancelled.", "It was already suspended.");
COMMAND(reinstate, PRINCIPAL, "PRINCIPAL", "End a suspension", flags, "Reinstated.", "It was not suspended.");
COMMAND(pause, NOTHING, "", "Stop all workers from claiming", flags, "Paused. Running executions go on.",
        "Claims were already paused.");
COMMAND(resume, NOTHING, "", "End a pause", flags, "Resumed.", "Claims were not paused.");
