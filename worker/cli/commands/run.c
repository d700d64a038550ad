#include "cli/displays.h"
#include "cli/dry_run/diff.h"
#include "cli/dry_run/doubts.h"
#include "cli/follow.h"
#include "cli/program.h"
#include "cli/report.h"
#include "cli/request.h"
#include "common/text.h"

#define OTHER_FAILURE 125

static int exit_status(const cJSON *state)
{
    static const struct {
        const char *status;
        int code;
    } codes[] = {
        {"timed_out", 124}, {"compile_error", 126}, {"cancelled", 130}, {"queued", 130}, {"out_of_memory", 137}};
    int64_t code = json_integer(state, "exit_code", OTHER_FAILURE);

    for (size_t i = 0; i < COUNT(codes); i++)
        if (span_is(span_of(json_string(state, "status")), codes[i].status))
            return codes[i].code;
    if (span_is(span_of(json_string(state, "reason_code")), "case_failed"))
        return 1;
    if (json_string(state, "verdict") && code == 0 && !cJSON_IsBool(json_get(state, "passed")))
        return OTHER_FAILURE; /* a checker failed on a later case */
    return code == 0 && cJSON_IsFalse(json_get(state, "passed")) ? 1 : (int)code;
}

static int show_dry_run(struct api *api, const char *run_id, const char *folder, struct error *err)
{
    AUTO_CHANGESET changeset = {0};

    if (changeset_read(api, run_id, &changeset, err) < 0)
        return -1;
    doubts_add_local_at(&changeset, folder);
    if (!diff_has_lines(&changeset, false)) {
        fputs("runmoat: it changed no file. Only this folder is shown: run for real, it may change others.\n", stderr);
        doubts_show(stderr, &changeset);
        return 0;
    }
    puts("\nIn its copy of your folder, the program made these changes:");
    if (diff_show(&changeset, false, err) < 0)
        return -1;
    doubts_show(stdout, &changeset);
    printf(doubts_exist(&changeset)
               ? "\nYour folder is untouched. To make these changes in it even so: runmoat apply --partial %s\n"
               : "\nYour folder is untouched. To make these changes in it: runmoat apply %s\n",
           run_id);
    return 0;
}

/* Whether there is a person at a terminal, who can see the program's prompts and answer them. */
static bool is_typed_to(const struct call *call)
{
    return follow_has_terminal() && !call_flag(call, "stdin") && !call_flag(call, "json") && !program_is_graded(call) &&
           !call_flag(call, "idempotency-key") && !call_flag(call, "mode");
}

static int run(const struct call *call, struct error *err)
{
    bool json = call_flag(call, "json");
    AUTO_API api = {0};
    bool is_interactive = call_flag(call, "interactive") || is_typed_to(call);
    AUTO_FREE char *run_id =
        api_open(&api, call, LOGIN_USER, err) < 0 ? NULL : request_submit(&api, call, is_interactive, err);
    AUTO_JSON *state = NULL;

    if (!run_id)
        return -1;
    state = follow_run(
        &api, run_id,
        FOLLOW_TO_END | FOLLOW_CANCELS | (json ? FOLLOW_SILENT : 0) | (is_interactive ? FOLLOW_TYPING : 0), err);
    if (!state)
        return error_hint(err, "The run goes on. Follow it with \"runmoat logs --follow %s\".", run_id);
    if (json)
        return report_run_json(&api, run_id, err) < 0 ? -1 : exit_status(state);
    if (program_is_graded(call) && report_cases(&api, run_id, err) < 0)
        return -1;
    if (displays_print(&api, run_id, call_flag(call, "session") != NULL, err) < 0)
        return -1;
    follow_print_reason(state);
    if (program_is_graded(call))
        return exit_status(state);
    if (cJSON_IsFalse(json_get(state, "judged_outside")) && cJSON_IsTrue(json_get(state, "passed")))
        fputs("runmoat: the tests passed, by their own report from inside the sandbox (judged_outside is false)\n",
              stderr);
    if (call_flag(call, "dir") && follow_has_exited(state) &&
        show_dry_run(&api, run_id, call_flag(call, "dir"), err) < 0)
        return -1;
    if (call_flag(call, "dir") && !follow_has_exited(state) &&
        !span_is(span_of(json_string(state, "status")), "compile_error"))
        fputs("runmoat: it was stopped, so its changes were not collected\n", stderr);
    return exit_status(state);
}

const struct command command_run = {
    .name = "run",
    .operands = REQUEST_OPERANDS,
    .summary = "Run a program and stream its output",
    .details = REQUEST_DETAILS
    "\nAt a terminal, what you type goes to the program as it runs. Ctrl-C cancels the run.\n\n"
    "Exits with the program's code, or 1 if that is 0 and a check did not pass. Otherwise: 124 timeout,\n"
    "137 out of memory, 126 compile error, 130 cancelled, 125 anything else.",
    .flags = request_flags,
    .most = -1,
    .failure_status = OTHER_FAILURE,
    .tried = request_tried,
    .run = run,
};
