#include "cli/follow.h"
#include "cli/proposal.h"
#include "cli/report.h"
#include "cli/task.h"
#include "common/files.h"
#include "common/text.h"

#include <string.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#define NEEDS_HUMAN 1
#define STILL_WAITING 3
#define OTHER_FAILURE 125
#define CANCELLED 130

static bool is(const cJSON *run, const char *status)
{
    return span_is(span_of(json_string(run, "status")), status);
}

/* Shows the proposal on standard error, because standard output is for the finished program. */
static int show_proposal(const char *run_id, const cJSON *proposal, struct error *err)
{
    AUTO_CLOSE int kept = dup(STDOUT_FILENO);
    int result;

    dup2(STDERR_FILENO, STDOUT_FILENO);
    result = proposal_show(run_id, proposal, err);
    dup2(kept, STDOUT_FILENO);
    return result;
}

/* Returns 1 once a decision has been made, here or elsewhere; 0 if there is nobody to ask; or -1. */
static int ask_user(struct api *api, const char *run_id, struct error *err)
{
    AUTO_JSON *proposal = proposal_fetch(api, run_id, err);
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    bool approved;

    if (!proposal)
        return err->number == -API_CONFLICT ? 1 : -1;
    if (show_proposal(run_id, proposal, err) < 0)
        return -1;
    tcflush(STDIN_FILENO, TCIFLUSH); /* what was typed before the program was shown is no answer to it */
    do {
        fputs("Execute this? Answer y, or say what to change: ", stderr);
        if (getline(&line, &size, stdin) < 0) {
            fprintf(stderr, "\nThe run waits for \"runmoat approve %s\" or \"runmoat reject\".\n", run_id);
            return 0;
        }
        line[strcspn(line, "\r\n")] = '\0';
    } while (!line[0]);
    approved = strcasecmp(line, "y") == 0 || strcasecmp(line, "yes") == 0;
    if (proposal_answer(api, run_id, proposal, approved, approved ? NULL : line, err) < 0)
        return err->number == -API_CONFLICT ? 1 : -1;
    return 1;
}

static cJSON *follow_task(struct api *api, const char *run_id, struct error *err)
{
    struct follower follower = {.cursor = "latest", .how = FOLLOW_TO_END | FOLLOW_CANCELS | FOLLOW_AS_TASK};

    for (;;) {
        cJSON *run = follow_on(api, run_id, &follower, err);
        int asked = is(run, "awaiting_approval") ? ask_user(api, run_id, err) : 0;

        if (asked == 0)
            return run;
        cJSON_Delete(run);
        if (asked < 0)
            return NULL;
    }
}

static int write_program(struct api *api, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_JSON *run = api_call(api, API_GET("output", "none"), err, "/v1/runs/%s", run_id);
    const char *source = json_string(run, "source"), *out = call_flag(call, "out");

    if (!run)
        return -1;
    if (source && out && is(run, "succeeded"))
        return file_write(out, span_of(source), err);
    if (source && out)
        fprintf(stderr, "runmoat: %s is as it was, since the task was not solved\n", out);
    if (source && !call_flag(call, "json") && isatty(STDOUT_FILENO))
        text_show(stdout, source, SHOW_LINES);
    else if (source && !call_flag(call, "json"))
        fputs(source, stdout);
    return 0;
}

static int run(const struct call *call, struct error *err)
{
    AUTO_API api = {0};
    AUTO_FREE char *run_id = api_open(&api, call, LOGIN_USER, err) < 0 ? NULL : task_submit(&api, call, err);
    AUTO_JSON *state = NULL;

    if (!run_id)
        return -1;
    if (call_flag(call, "detach"))
        return call_flag(call, "json") ? report_run_json(&api, run_id, err) : puts(run_id) < 0;
    fprintf(stderr, "runmoat: run %s\n", run_id);
    state = follow_task(&api, run_id, err);
    if (!state)
        return error_hint(err, "The run goes on. Follow it with \"runmoat logs --follow %s\".", run_id);
    if ((json_string(state, "finished_at") && write_program(&api, call, run_id, err) < 0) ||
        (call_flag(call, "json") && report_run_json(&api, run_id, err) < 0))
        return -1;
    if (json_string(state, "finished_at") && (call_flag(call, "source") || call_flag(call, "dir")))
        fprintf(stderr, "runmoat: your files are untouched. To change them: runmoat apply %s\n", run_id);
    return is(state, "succeeded")           ? 0
           : is(state, "needs_human")       ? NEEDS_HUMAN
           : is(state, "awaiting_approval") ? STILL_WAITING
                                            : CANCELLED;
}

static const struct flag flags[] = {
    {"language", "NAME", "by default, from the extension of --source or --out, or else the server's default", 'l'},
    {"tests", "FILE", "tests that the model cannot edit, and that then decide", 0},
    {"mode", "test", "run those tests beside the solution, for tests that need its objects", 0},
    {"problem", "NAME", "a problem of yours that decides; the model sees only its samples", 0},
    {"source", "FILE", "a program to repair; with --dir, the entry point", 's'},
    {"dir", "FOLDER", "copy this folder in; the folder itself is never changed", 'd'},
    {"include", "PATTERN", "with --dir, also copy what matches, though ignored, .env or .git (repeatable)", 0},
    {"package", "NAME", "a pip or npm package, as NAME or NAME==VERSION (repeatable)", 'p'},
    {"approve", NULL, "show each program, and ask before it is executed", 0},
    {"from", "RUN:STEP", "branch from a step of an earlier task", 0},
    {"hint", "TEXT", "with --from, advice for the model", 0},
    {"out", "FILE", "write the program there, if it works, in place of printing it", 'o'},
    {"label", "NAME=VALUE", "a label to find the run by (repeatable)", 0},
    TENANT_FLAG,
    {"detach", NULL, "print the run's id, and do not wait", 0},
    JSON_FLAG,
    {0},
};

const struct command command_solve = {
    .name = "solve",
    .operands = "TASK...",
    .summary = "Have the agent write and debug a program",
    .details =
        "Steps go to standard error as they happen, and the program to standard output. A TASK of - is read from\n"
        "standard input. Ctrl-C cancels the run.\n\n"
        "Exits with 0 if the program works, 1 if the task needs a human, 3 if it still awaits approval,\n"
        "130 if it was cancelled, and 125 for anything else.",
    .flags = flags,
    .most = -1,
    .failure_status = OTHER_FAILURE,
    .tried = task_tried,
    .run = run,
};
