#include "cli/proposal.h"

#include "cli/dry_run/diff.h"
#include "cli/notes.h"
#include "common/process.h"
#include "common/text.h"

#include <inttypes.h>

cJSON *proposal_fetch(struct api *api, const char *run_id, struct error *err)
{
    return api_call(api, API_GET(NULL), err, "/v1/runs/%s/proposal", run_id);
}

static bool has_change(const cJSON *file, const char *change)
{
    return span_is(span_of(json_string(file, "change")), change);
}

static int show_file(const cJSON *file, const char *change, struct error *err)
{
    const char *path = json_string(file, "path"), *text = json_string(file, "text");

    if (text)
        return diff_show_whole(change, path, span_of(has_change(file, "unchanged") ? text : json_string(file, "given")),
                               span_of(text), err);
    fputs("\nunchanged data: ", stdout);
    text_show(stdout, path, SHOW_ONE_LINE);
    printf(" (%" PRId64 " bytes)\n", json_integer(file, "size", 0));
    return 0;
}

static void show_summary(const cJSON *proposal)
{
    const cJSON *item;

    printf("\nStep %" PRId64 " would execute the above, in mode ", json_integer(proposal, "step", 0));
    text_show(stdout, json_string(proposal, "mode"), SHOW_ONE_LINE);
    if (json_string(proposal, "entry")) {
        fputs(", with the entry point ", stdout);
        text_show(stdout, json_string(proposal, "entry"), SHOW_ONE_LINE);
    }
    puts(json_string(proposal, "problem") ? ", against your problem."
         : json_string(proposal, "tests") ? ", against your tests."
                                          : ".");
    cJSON_ArrayForEach (item, json_get(proposal, "files"))
        if (!has_change(item, "unchanged")) {
            printf("  %-9s ", has_change(item, "added") ? "added" : "modified");
            text_show(stdout, json_string(item, "path"), SHOW_ONE_LINE);
            putchar('\n');
        }
    cJSON_ArrayForEach (item, json_get(proposal, "packages")) {
        fputs("  package   ", stdout);
        text_show(stdout, json_string(item, "name"), SHOW_ONE_LINE);
        puts(cJSON_IsTrue(json_get(item, "added")) ? " (added by the model)" : "");
    }
}

/* The owner's own files come first, so that what a model wrote is what stays on the screen. */
int proposal_show(const char *run_id, const cJSON *proposal, struct error *err)
{
    const cJSON *file;

    for (const char *const *change = ARGV("unchanged", "modified", "added"); *change; change++)
        cJSON_ArrayForEach (file, json_get(proposal, "files"))
            if (has_change(file, *change) && show_file(file, *change, err) < 0)
                return -1;
    show_summary(proposal);
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_errno(err, "could not show the program");
    notes_step_shown(run_id, json_integer(proposal, "step", 0));
    return 0;
}

int proposal_answer(struct api *api, const char *run_id, const cJSON *proposal, bool approved, const char *note,
                    struct error *err)
{
    AUTO_JSON *body = cJSON_CreateObject();
    AUTO_JSON *answer = NULL;

    json_add_text(body, "note", note);
    json_add_integer(body, "step", json_integer(proposal, "step", 0));
    answer = api_call(api, API_POST(body), err, "/v1/runs/%s/%s", run_id, approved ? "approve" : "reject");
    return answer ? 0 : -1;
}
