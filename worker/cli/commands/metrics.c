#include "cli/session.h"

#include <stdio.h>

static int run(const struct call *call, struct error *err)
{
    AUTO_DB *db = session_open(call, LOGIN_ADMIN, err);
    AUTO_FREE char *text = db ? db_text(db, "select runmoat.metrics()", DB_NO_ARGS, err) : NULL;

    return text && fputs(text, stdout) >= 0 ? 0 : -1;
}

static const struct flag flags[] = {URL_FLAG, {0}};

const struct command command_metrics = {
    .name = "metrics",
    .operands = "",
    .summary = "Print metrics in Prometheus's text format",
    .details = "Needs the role runmoat_monitor, runmoat_auditor or runmoat_admin.",
    .flags = flags,
    .run = run,
};
