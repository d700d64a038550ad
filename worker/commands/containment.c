/* Commands that are one SQL function each, which says whether it changed anything. */
#include "base/crypto.h"
#include "cli/session.h"

enum subject {
    NOTHING,
    PRINCIPAL,
    RUN
};

struct action {
    enum subject subject;
    const char *sql; /* $1 is the subject, and $2 the reason */
    const char *done, *already;
};

static int act(const struct call *call, const struct action *action, struct error *err)
{
    AUTO_DB *db = session_open(call, LOGIN_ADMIN, err);
    AUTO_FREE char *subject = NULL;
    AUTO_ROWS *rows = NULL;

    /* An administrator may act on a run that it cannot read, so a whole id is not looked up. */
    if (db && action->subject == RUN && !crypto_parse_uuid(call->operands.items[0], (unsigned char[UUID_BYTES]){0}))
        subject = session_find_run(db, call->operands.items[0], err);
    else if (db)
        subject = mem_string(action->subject != NOTHING ? call->operands.items[0] : "");
    if (subject)
        rows = db_query(db, action->sql, DB_ARGS(DB_TEXT(subject), DB_TEXT(call_flag(call, "reason"))), err);
    if (!rows)
        return -1;
    if (call_flag(call, "json"))
        printf("{\"changed\":%s}\n", db_integer(rows, 0, 0) ? "true" : "false");
    else
        puts(db_integer(rows, 0, 0) ? action->done : action->already);
    return 0;
}

/* Erasing takes all but the first. */
static const struct flag flags[] = {{"reason", "TEXT", "why, for the audit log", 0}, JSON_FLAG, {0}};

#define COMMAND(word, kind, operand, text, options, ...)                                                               \
    static int run_##word(const struct call *call, struct error *err)                                                  \
    {                                                                                                                  \
        return act(call, &(struct action){kind, __VA_ARGS__}, err);                                                    \
    }                                                                                                                  \
    const struct command command_##word = {.name = #word,                                                              \
                                           .operands = (operand),                                                      \
                                           .summary = (text),                                                          \
                                           .flags = (options),                                                         \
                                           .fewest = (kind) != NOTHING,                                                \
                                           .most = (kind) != NOTHING,                                                  \
                                           .run = run_##word}

COMMAND(erase, RUN, "RUN", "Destroy a run's content for good; its proofs stay valid", flags + 1,
        "select runmoat.erase($1), $2::text", "Erased.", "It was already erased.");
COMMAND(hold, RUN, "RUN", "Keep a run from being erased", flags, "select runmoat.hold($1, $2)", "It is on hold.",
        "It was already on hold.");
COMMAND(release, RUN, "RUN", "End a hold", flags, "select runmoat.release($1, $2)", "Released.", "It was not on hold.");
COMMAND(suspend, PRINCIPAL, "PRINCIPAL", "Cancel a principal's runs and shut it out", flags,
        "select runmoat.suspend($1, $2)", "Suspended; its runs are being cancelled.", "It was already suspended.");
COMMAND(reinstate, PRINCIPAL, "PRINCIPAL", "End a suspension", flags, "select runmoat.reinstate($1, $2)", "Reinstated.",
        "It was not suspended.");
COMMAND(pause, NOTHING, "", "Stop all workers from claiming", flags, "select runmoat.pause($2), $1::text",
        "Paused. Running executions go on.", "Claims were already paused.");
COMMAND(resume, NOTHING, "", "End a pause", flags, "select runmoat.resume($2), $1::text", "Resumed.",
        "Claims were not paused.");
