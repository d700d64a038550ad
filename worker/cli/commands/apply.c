#include "cli/api.h"
#include "cli/confirm.h"
#include "cli/diff.h"
#include "cli/notes.h"
#include "cli/patch.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static int apply(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_FREE char *path = call_flag(call, "dir") ? mem_string(call_flag(call, "dir")) : notes_folder_of(run_id);
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CHANGESET changeset = {0};

    if (folder < 0)
        return error_errno(err, "could not open %s", path);
    if (changeset_read(api, run_id, &changeset, err) < 0 || patch_check(folder, &changeset, err) < 0)
        return -1;
    diff_summarise(&changeset);
    if (changeset.applicable == 0) {
        puts("There is nothing to apply.");
        return 0;
    }
    if (changeset.withholds_content && changeset.edits[0].action != ADD && !call_flag(call, "partial")) {
        error_set(err,
                  "some files were not returned, and may hold what the run moved out of the deleted or modified ones");
        return error_hint(err,
                          "Nothing was changed. Mend what the list above says and run it again, or pass --partial.");
    }
    if (changeset.failed)
        puts("The run did not succeed, so these may be only part of what it meant to do.");
    if (confirm(call, err, "Apply run %s to %s?", run_id, path) < 0 || patch_apply(folder, &changeset, err) < 0)
        return -1;
    printf("Applied run %s to ", run_id);
    text_show(stdout, path, SHOW_ONE_LINE);
    puts(".");
    return 0;
}

static int run(const struct call *call, struct error *err)
{
    const char *word = call->operands.items[0];
    AUTO_FREE char *named =
        strcmp(word, "last") == 0 ? notes_last_dry_run(call_flag(call, "dir"), err) : mem_string(word);
    AUTO_API api = {0};
    AUTO_FREE char *run_id =
        named && api_open(&api, call, LOGIN_USER, err) == 0 ? api_find_run(&api, named, err) : NULL;

    return run_id ? apply(&api, call, run_id, err) : -1;
}

static const struct flag flags[] = {
    YES_FLAG,
    {"partial", NULL, "delete and modify files even though others were not returned", 0},
    {"dir", "FOLDER", "the folder; by default the one that the run was given here, or else this one", 'd'},
    {0},
};

const struct command command_apply = {
    .name = "apply",
    .operands = "RUN",
    .summary = "Apply a run's changes to your folder",
    .details =
        "It applies all of them or none: none if a file has changed since the run, or a path leads through a link\n"
        "or into .git. \"runmoat diff RUN\" shows them first. A RUN of \"last\" is the last dry run that was\n"
        "tried in this folder.",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
