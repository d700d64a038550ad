#include "cli/database.h"
#include "common/text.h"

static int run(const struct call *call, struct error *err)
{
    AUTO_DB *db = database_open(call, call_flag(call, "admin") ? LOGIN_ADMIN : LOGIN_USER, err);
    AUTO_FREE char *link = db ? db_text(db, "select runmoat.sign_in_link()", DB_NO_ARGS, err) : NULL;

    if (!link)
        return -1;
    text_show(stdout, link, SHOW_ONE_LINE);
    putchar('\n');
    return 0;
}

static const struct flag flags[] = {{"admin", NULL, "on the local stack, sign in as its administrator", 0}, {0}};

const struct command command_sign_in = {
    .name = "sign-in",
    .operands = "",
    .summary = "Print a link that signs you in to the dashboard",
    .details = "It works once, within 15 minutes. This command needs a database login; an API key will not do.",
    .flags = flags,
    .run = run,
};
