#include "base/text.h"
#include "cli/api.h"
#include "cli/diff.h"
#include "cli/patch.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static int confirm(const char *folder, struct error *err)
{
    char answer[16] = "";

    fflush(stdout);
    fputs("Apply this to ", stderr);
    text_show(stderr, folder, SHOW_ONE_LINE);
    fputs("? [y/N] ", stderr);
    if (!fgets(answer, sizeof answer, stdin) || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    answer[strcspn(answer, "\r\n")] = '\0';
    if (strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0)
        return 0;
    error_set(err, "not confirmed, so nothing was changed");
    return error_hint(err, "Answer y, or pass --yes.");
}

static int apply(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_FREE char *path = call_flag(call, "dir") ? mem_string(call_flag(call, "dir")) : changeset_folder(run_id);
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
        return error_hint(err, "Nothing was changed. Run it again within the limits, or pass --partial.");
    }
    if (changeset.failed)
        puts("The run did not succeed, so these may be only part of what it meant to do.");
    if ((!call_flag(call, "yes") && confirm(path, err) < 0) || patch_apply(folder, &changeset, err) < 0)
        return -1;
    puts("Applied.");
    return 0;
}

static int run(const struct call *call, struct error *err)
{
    return api_with_run(call, apply, err);
}

static const struct flag flags[] = {
    {"yes", NULL, "do not ask", 'y'},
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
        "or into .git. \"runmoat diff RUN\" shows them first.",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
