#include "executor/result.h"

#include "common/text.h"
#include "executor/batch.h"
#include "executor/outcome.h"

#include <string.h>
#include <sys/wait.h>

static void add_sentence(struct buf *reason, const char *sentence)
{
    buf_printf(reason, "%s%s", reason->length > 0 ? " " : "", sentence);
}

/* Its code is the run's only if the run has no other. */
static void add_remark(struct outcome *outcome, struct buf *reason, const char *code, const char *sentence)
{
    add_sentence(reason, sentence);
    if (!outcome->reason_code)
        outcome->reason_code = code;
}

/* A detail may quote a runner or a runtime, so invalid UTF-8 and NULs, which PostgreSQL refuses, are replaced. */
static void add_text(cJSON *object, const char *name, struct span text)
{
    AUTO_BUF repaired = {0};

    text_repair(&repaired, text, true);
    cJSON_AddStringToObject(object, name, repaired.data);
}

static void add_verdict(cJSON *result, enum verdict verdict, double score)
{
    cJSON_AddStringToObject(result, "verdict", verdict_name(verdict));
    if (score < 0)
        return;
    cJSON_AddBoolToObject(result, "passed", verdict == VERDICT_ACCEPTED);
    cJSON_AddNumberToObject(result, "score", score);
}

/* Only a case's number and verdict go into the run's reason, which a model may read. */
static struct outcome explain_cases(const struct cases *cases, struct buf *reason, cJSON *result)
{
    const struct case_result *first = cases_first_failure(cases);
    size_t accepted = cases_count(cases, VERDICT_ACCEPTED), errors = cases_count(cases, VERDICT_CHECKER_ERROR);

    add_verdict(result, first ? first->verdict : VERDICT_ACCEPTED,
                errors > 0 ? -1 : (double)accepted / (double)cases->count);
    if (!first || strcmp(first->status, "succeeded") == 0)
        json_add_integer(result, "exit_code", 0);
    if (!first)
        return (struct outcome){"succeeded", NULL};
    if (first->verdict == VERDICT_COMPILE_ERROR)
        buf_printf(reason, "The program did not compile; the compiler's messages are in stderr.");
    else
        buf_printf(reason, "Case %td has the verdict %s; %zu of %zu cases accepted.", first - cases->items + 1,
                   verdict_name(first->verdict), accepted, cases->count);
    if (errors > 0)
        add_sentence(reason, "The problem's own judge failed, so there is no score.");
    return (struct outcome){first->status, first->reason_code};
}

/* For a plain run that has expected_stdout or tests. */
static void add_checks(const struct execution *execution, struct outcome *outcome, struct buf *reason, cJSON *result)
{
    AUTO_BUF sentence = {0};
    const char *code = grade_first_failure(&execution->grade, &sentence);
    enum verdict verdict = verdict_named(span_of(outcome->status));
    bool has_wrong_test = span_is(span_of(code), "test_failed");

    if (code && execution->ending == EXITED) {
        add_sentence(reason, "");
        buf_add(reason, buf_span(&sentence));
        /* A crash goes before the wrong output that it caused. A test runner's exit code says less than its report. */
        if (!outcome->reason_code || (!WIFSIGNALED(execution->wait_status) && strcmp(code, "wrong_output") != 0))
            outcome->reason_code = code;
    }
    if (strcmp(outcome->status, "succeeded") == 0 || (verdict == VERDICT_FAILED && has_wrong_test))
        verdict = code ? VERDICT_WRONG_ANSWER : VERDICT_ACCEPTED;
    if (verdict == NO_VERDICT)
        cJSON_AddFalseToObject(result, "passed");
    else
        add_verdict(result, verdict,
                    verdict == VERDICT_ACCEPTED ? 1
                    : has_wrong_test            ? grade_share_passed(&execution->grade)
                                                : 0);
}

static struct outcome explain(const struct execution *execution, struct buf *reason, cJSON *result)
{
    int32_t status = execution->wait_status;
    struct outcome outcome;

    if (execution->is_graded || grade_applies(&execution->grade))
        cJSON_AddBoolToObject(result, "judged_outside", !execution->grade.check_tests);
    if (execution->is_graded && execution->ending == EXITED)
        return explain_cases(&execution->cases, reason, result);
    outcome =
        outcome_explain(execution,
                        (struct end){execution->ending, execution->ended_in == COMPILING, status, execution->detail,
                                     execution->is_session      ? "session"
                                     : execution->session_id[0] ? "cell"
                                                                : "program"},
                        reason);
    if (execution->ending == EXITED)
        json_add_integer(result, WIFSIGNALED(status) ? "signal" : "exit_code",
                         WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    if (grade_applies(&execution->grade) && execution->ending != HOST_BUSY && execution->ending != WORKER_OUT_OF_MEMORY)
        add_checks(execution, &outcome, reason, result);
    return outcome;
}

void result_report(const struct execution *execution, cJSON *report)
{
    AUTO_BUF reason = {0};
    struct outcome outcome;
    cJSON *result;

    if (execution->ending == OUR_FAILURE) {
        add_text(report, "lost", span_of(execution->detail));
        return;
    }
    if (execution->ending == WORKER_OUT_OF_MEMORY) {
        add_text(report, "lost", span_of("its worker ran short of memory"));
        cJSON_AddTrueToObject(report, "crowded_out");
    }
    if (execution->ending == TIMED_OUT && execution->worker_stalled)
        add_text(report, "lost", span_of("its worker was held up while its time ran out"));
    result = cJSON_AddObjectToObject(report, "result");
    outcome = explain(execution, &reason, result);
    cJSON_AddStringToObject(result, "status", outcome.status);
    if (execution->had_files && execution->ending != EXITED && execution->program_started && !execution->is_collected)
        add_sentence(&reason, "Its changes to the files were not collected.");
    if (execution->variables_lost) {
        add_remark(
            &outcome, &reason, "variables_lost",
            execution->is_collected
                ? "An interpreter of the session has been restarted, so its variables are gone. The files are kept."
                : "The session has ended, and its variables are gone.");
        cJSON_AddTrueToObject(result, "variables_lost");
    }
    if (execution->changes.refused > 0)
        add_remark(&outcome, &reason, "paths_refused",
                   "Some paths in the workspace were refused and not returned; runmoat.changes says why.");
    if (execution->lacks_displays)
        add_remark(&outcome, &reason, "displays_refused",
                   "Its last displays were left out: they were malformed, or past the limits on their number or size.");
    if (outcome.reason_code) {
        add_text(result, "reason", buf_span(&reason));
        cJSON_AddStringToObject(result, "reason_code", outcome.reason_code);
    }
    json_add_text(result, "isolation", execution->isolation);
    if (execution->forked)
        cJSON_AddTrueToObject(result, "forked");
    if (layer_set_any(&execution->layers))
        cJSON_AddItemToObject(result, "installed", cJSON_Duplicate(execution->layers.installed, true));
    if (execution->compiler_bytes > 0)
        json_add_integer(result, "compiler_bytes", (int64_t)execution->compiler_bytes);
    batch_add_measured(result, "wall_ms", execution->usage.wall_ms);
    batch_add_measured(result, "compile_ms", execution->usage.compile_ms);
    batch_add_measured(result, "cpu_ms", execution->usage.cpu_ms);
    batch_add_measured(result, "peak_memory_bytes", execution->usage.peak_memory_bytes);
}
