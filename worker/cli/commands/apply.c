#include "cli/api.h"
#include "cli/confirm.h"
#include "cli/dry_run/diff.h"
#include "cli/dry_run/doubts.h"
#include "cli/dry_run/planner.h"
#include "cli/dry_run/selection.h"
#include "cli/dry_run/transaction.h"
#include "cli/notes.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

/* Such as: run ID (clean.sh) to /home/me/photos. The caller frees it. */
static char *describe(const char *run_id, const struct changeset *changeset, const char *root)
{
    AUTO_FREE char *noted = notes_script_of(run_id);
    const char *script = noted ? noted : changeset->script;

    return script ? mem_printf("run %s (%s) to %s", run_id, script, root) : mem_printf("run %s to %s", run_id, root);
}

static int refuse_doubtful(const struct changeset *changeset, struct error *err)
{
    diff_summarise(changeset, false);
    fflush(stdout);
    doubts_show(stderr, changeset);
    error_set(err, "the run may not show what its script would really do");
    return error_hint(err, "Nothing was changed. Mend what the list above says and run it again, or pass --partial.");
}

static int nothing_left(const struct transaction *transaction, const char *run_id, bool was_applied, struct error *err)
{
    if (transaction->finished_last && !transaction->last.is_undo && strcmp(transaction->last.run_id, run_id) == 0)
        return 0;
    if (was_applied) {
        error_set(err, "those changes of run %s have been applied already", run_id);
        return error_hint(err, "\"runmoat undo %s\" takes them back.", run_id);
    }
    puts("There is nothing to apply.");
    return 0;
}

static int apply(const struct call *call, const char *run_id, struct changeset *changeset,
                 const struct transaction *transaction, struct error *err)
{
    AUTO_FREE char *what = describe(run_id, changeset, transaction->root);
    bool partial = call_flag(call, "partial");
    AUTO_ENTRY applied = {0};
    AUTO_PLAN plan = {0};

    if (call->operands.count > 1 &&
        selection_narrow(changeset, transaction->root, call->operands.items + 1, call->operands.count - 1, err) < 0)
        return -1;
    doubts_add_local(changeset, transaction->folder, transaction->root);
    if (doubts_exist(changeset) && !partial)
        return refuse_doubtful(changeset, err);
    if (journal_read_record(run_id, transaction->root, &applied, err) < 0)
        return -1;
    if (planner_plan(changeset, transaction->folder, transaction->root, &applied.plan, partial, &plan, err) < 0)
        return error_hint(err, "Nothing was changed.");
    if (!diff_has_lines(changeset, true))
        return nothing_left(transaction, run_id, applied.plan.count > 0, err);
    diff_summarise(changeset, true);
    doubts_show(stdout, changeset);
    if (call->operands.count > 1)
        puts("Only these changes are applied: those to other paths are not.");
    if (changeset->failed)
        puts("The run did not succeed, so these may be only part of what it meant to do.");
    if (confirm(call, err, "Apply %s?", what) < 0)
        return -1;
    if (plan_check_folder(&plan, transaction->folder, "the run", err) < 0)
        return error_hint(err, "Nothing was changed.");
    if (transaction_run(transaction, run_id, false, &plan, err) < 0)
        return -1;
    fputs("Applied ", stdout);
    text_show(stdout, what, SHOW_ONE_LINE);
    printf(".\nTo take it back: runmoat undo %s\n", run_id);
    return 0;
}

/* A dry run's changes are made on top of those of the run whose files it took, so the folder must have those first. */
static int check_earlier_runs(struct api *api, const char *run_id, const char *root, struct error *err)
{
    AUTO_FREE char *earlier_id = notes_earlier_run_of(run_id);
    AUTO_CHANGESET earlier = {0};
    AUTO_ENTRY applied = {0};

    if (!earlier_id)
        return 0;
    if (journal_read_record(earlier_id, root, &applied, err) < 0)
        return -1;
    if (applied.plan.count > 0)
        return 0;
    if (changeset_read(api, earlier_id, &earlier, err) < 0)
        return error_wrap(err, "could not check run %s, whose files it started from", earlier_id);
    if (!diff_has_lines(&earlier, false) && !doubts_exist(&earlier))
        return check_earlier_runs(api, earlier_id, root, err);
    error_set(err, "it started from the files of run %s, which has not been applied", earlier_id);
    return error_hint(err, "Nothing was changed. Run \"runmoat apply %s\" first, or pass --partial.", earlier_id);
}

static int apply_run(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_FREE char *path = call_flag(call, "dir") ? mem_string(call_flag(call, "dir")) : notes_folder_of(run_id);
    AUTO_TRANSACTION transaction = {0};
    AUTO_CHANGESET changeset = {0};

    if (transaction_open(&transaction, path, err) < 0 || changeset_read(api, run_id, &changeset, err) < 0)
        return -1;
    if (changeset.is_dry_run && !call_flag(call, "partial") &&
        check_earlier_runs(api, run_id, transaction.root, err) < 0)
        return -1;
    return apply(call, run_id, &changeset, &transaction, err);
}

static int run(const struct call *call, struct error *err)
{
    const char *word = call->operands.items[0];
    AUTO_FREE char *named =
        strcmp(word, "last") == 0 ? notes_last_dry_run(call_flag(call, "dir"), err) : mem_string(word);
    AUTO_API api = {0};
    AUTO_FREE char *run_id =
        named && api_open(&api, call, LOGIN_USER, err) == 0 ? api_find_run(&api, named, err) : NULL;

    return run_id ? apply_run(&api, call, run_id, err) : -1;
}

static const struct flag flags[] = {
    YES_FLAG,
    {"partial", NULL, "apply what is known, even though the script might really do otherwise", 0},
    {"dir", "FOLDER", "the folder; by default the one that the run was given here, or else this one", 'd'},
    {0},
};

const struct command command_apply = {
    .name = "apply",
    .operands = "RUN [PATH...]",
    .summary = "Apply a run's changes to your folder",
    .details = "It applies all of them or none: none if a file has changed since the run, or if the script, run for\n"
               "real, might have done otherwise. With PATHs, it takes only the changes at or beneath those.\n"
               "\"runmoat diff RUN\" shows the changes first, and \"runmoat undo RUN\" takes them back. A RUN of\n"
               "\"last\" is the last dry run that was tried in this folder.",
    .flags = flags,
    .fewest = 1,
    .most = -1,
    .run = run,
};
