#include "cli/dry_run/diff.h"
#include "cli/dry_run/doubts.h"
#include "cli/dry_run/git_patch.h"
#include "cli/notes.h"
#include "cli/proposal.h"
#include "common/text.h"

#include <stdlib.h>
#include <unistd.h>

static int print_patch(const struct changeset *changeset, const char *folder, struct error *err)
{
    AUTO_FREE char *root = realpath(folder, NULL);
    AUTO_BUF patch = {0};

    if (git_patch_make(changeset, root ? root : folder, &patch, err) < 0)
        return -1;
    if (isatty(STDOUT_FILENO))
        text_show_span(stdout, buf_span(&patch), SHOW_LINES);
    else
        fwrite(buf_span(&patch).data, 1, patch.length, stdout);
    return fflush(stdout) != 0 || ferror(stdout) ? error_errno(err, "could not write the patch") : 0;
}

static int show_changes(struct api *api, bool as_patch, const char *run_id, struct error *err)
{
    AUTO_FREE char *folder = notes_folder_of(run_id);
    AUTO_CHANGESET changeset = {0};

    if (changeset_read(api, run_id, &changeset, err) < 0)
        return -1;
    doubts_add_local_at(&changeset, folder);
    if ((as_patch ? print_patch(&changeset, folder, err) : diff_show(&changeset, true, err)) < 0)
        return -1;
    doubts_show(as_patch ? stderr : stdout, &changeset);
    return 0;
}

static int show_diff(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_JSON *proposal = NULL;

    if (call_flag(call, "json") && call_flag(call, "patch"))
        return error_set(err, "give --json or --patch, and not both");
    if (call_flag(call, "json"))
        return api_print(api_call(api, API_GET(NULL), err, "/v1/runs/%s/changes", run_id));
    if (call_flag(call, "patch"))
        return show_changes(api, true, run_id, err);
    proposal = proposal_fetch(api, run_id, err);
    if (proposal)
        return proposal_show(run_id, proposal, err);
    return err->number == -API_CONFLICT ? show_changes(api, false, run_id, err) : -1;
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, show_diff, err);
}

static const struct flag flags[] = {{"patch", NULL, "print a patch that \"git apply\" takes", 0}, JSON_FLAG, {0}};

const struct command command_diff = {
    .name = "diff",
    .operands = "RUN",
    .summary = "Show what a run deleted, modified, added and moved",
    .details =
        "For a task that awaits approval, it shows all that would be executed.\nIn JSON, before and after are base64.",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
