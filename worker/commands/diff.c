#include "cli/diff.h"
#include "cli/render.h"
#include "cli/session.h"

static const char AS_JSON[] =
    "select coalesce(jsonb_agg(to_jsonb(c) || jsonb_build_object("
    "           'before', translate(encode(before, 'base64'), e'\\n', ''),"
    "           'after', translate(encode(after, 'base64'), e'\\n', ''))), '[]')::text from runmoat.changes($1) as c";

static int show_diff(PGconn *db, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_CHANGESET changeset = {0};

    if (call_flag(call, "json"))
        return render_query(db, AS_JSON, DB_ARGS(DB_TEXT(run_id)), err);
    return changeset_read(db, run_id, &changeset, err) < 0 ? -1 : diff_show(&changeset, true, err);
}

static int run(const struct call *call, struct error *err)
{
    return session_with_run(call, show_diff, err);
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_diff = {
    .name = "diff",
    .operands = "RUN",
    .summary = "Show what a run deleted, modified and added",
    .details = "In JSON, before and after are base64.",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
