#include "cli/api.h"
#include "common/text.h"

#include <stdio.h>

static int run(const struct call *call, struct error *err)
{
    AUTO_API api = {0};
    AUTO_BUF text = {0};

    if (api_open(&api, call, LOGIN_ADMIN, err) < 0 || api_fetch(&api, API_GET(NULL), "/metrics", &text, err) < 0)
        return -1;
    text_show_span(stdout, buf_span(&text), SHOW_LINES);
    return 0;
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
