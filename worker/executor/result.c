#include "executor/result.h"

#include "common/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

static bool was_compiling(const struct execution *execution)
{
    return execution->ended_in == COMPILING;
}

/* Ends the sentence with the setting that applied: the policy's rule, or the worker's ceiling if that was lower. */
static void name_limit(struct buf *reason, const char *rule, int64_t applied, int64_t asked)
{
    buf_printf(reason, applied < asked ? " (the worker's ceiling_%s)." : " (%s).", rule);
}

#define NAME_LIMIT(reason, execution, rule)                                                                            \
    name_limit(reason, #rule, (execution)->limits.rule, (execution)->ticket.limits.rule)

/* docs/sql.md lists the statuses and the codes. A program that exited with 0 has no code. */
struct outcome {
    const char *status, *reason_code;
};

static struct outcome explain_timeout(const struct execution *execution, struct buf *reason)
{
    if (was_compiling(execution)) {
        buf_printf(reason, "Compiling ran past its time limit of %g s",
                   (double)execution->limits.compile_timeout_ms / 1000);
        NAME_LIMIT(reason, execution, compile_timeout_ms);
        return (struct outcome){"timed_out", "over_compile_timeout_ms"};
    }
    buf_printf(reason, "The program ran past its wall time limit of %g s", (double)execution->limits.timeout_ms / 1000);
    NAME_LIMIT(reason, execution, timeout_ms);
    return (struct outcome){"timed_out", "over_timeout_ms"};
}

static struct outcome explain_memory(const struct execution *execution, struct buf *reason)
{
    if (was_compiling(execution)) {
        buf_printf(reason, "Compiling reached its memory limit of %" PRId64 " MiB",
                   execution->limits.compile_memory_mb);
        NAME_LIMIT(reason, execution, compile_memory_mb);
        return (struct outcome){"out_of_memory", "over_compile_memory_mb"};
    }
    buf_printf(reason, "The program reached its memory limit of %" PRId64 " MiB", execution->limits.memory_mb);
    NAME_LIMIT(reason, execution, memory_mb);
    return (struct outcome){"out_of_memory", "over_memory_mb"};
}

static struct outcome explain_exit(const struct execution *execution, struct buf *reason, cJSON *result)
{
    int status = execution->wait_status;

    if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));

        json_add_integer(result, "signal", WTERMSIG(status));
        buf_printf(reason, "The program was killed by signal %d (SIG%s).", WTERMSIG(status), name ? name : "RT");
        return (struct outcome){"failed", "signal"};
    }
    json_add_integer(result, "exit_code", WEXITSTATUS(status));
    if (WEXITSTATUS(status) == 0)
        return (struct outcome){"succeeded", NULL};
    buf_printf(reason, "The program exited with code %d.", WEXITSTATUS(status));
    return (struct outcome){"failed", "exit_code"};
}

/* Appends the sentence for people to reason, and adds the exit code or signal, if there is one, to result. */
static struct outcome explain(const struct execution *execution, struct buf *reason, cJSON *result)
{
    switch (execution->ending) {
    case EXITED:
        return explain_exit(execution, reason, result);
    case COMPILE_FAILED:
        buf_printf(reason, "The program did not compile; the compiler's messages are in stderr.");
        return (struct outcome){"compile_error", "compile_error"};
    case TIMED_OUT:
        return explain_timeout(execution, reason);
    case CPU_TIMED_OUT:
        buf_printf(reason, "The program used more than its CPU time limit of %g s (cpu_timeout).",
                   (double)execution->ticket.cpu_timeout_ms / 1000);
        return (struct outcome){"timed_out", "over_cpu_timeout_ms"};
    case HOST_BUSY:
        buf_printf(
            reason,
            "The worker's host was too busy to give the %s its time, even in %d times the limit. That says nothing "
            "of the program: run it again.",
            was_compiling(execution) ? "compiler" : "program", STAGE_MOST_TIMEOUTS);
        return (struct outcome){"timed_out", "host_busy"};
    case OUT_OF_MEMORY:
        return explain_memory(execution, reason);
    case WORKER_OUT_OF_MEMORY:
        buf_printf(reason, "The worker's sandboxes together ran out of memory (memory_total_mb).");
        return (struct outcome){"out_of_memory", "worker_out_of_memory"};
    case OUTPUT_LIMIT:
        buf_printf(reason, "The %s printed more than the output limit of %" PRId64 " bytes",
                   was_compiling(execution) ? "compiler" : "program", execution->limits.output_bytes);
        NAME_LIMIT(reason, execution, output_bytes);
        return (struct outcome){"output_limit", "over_output_bytes"};
    case CANCELLED:
        buf_printf(reason, "Cancelled while it was running.");
        return (struct outcome){"cancelled", "cancelled"};
    case REFUSED:
        buf_printf(reason, "The worker refused to run it: %s.", execution->detail);
        return (struct outcome){"refused", "refused_by_worker"};
    default:
        buf_printf(reason, "The program's container failed: %s.", execution->detail);
        return (struct outcome){"failed", "container_failed"};
    }
}

static void add_sentence(struct buf *reason, const char *sentence)
{
    buf_printf(reason, "%s%s", reason->length > 0 ? " " : "", sentence);
}

/* A detail may quote a runner or a runtime, so invalid UTF-8 and NULs, which PostgreSQL refuses, are replaced. */
static void add_text(cJSON *object, const char *name, struct span text)
{
    AUTO_BUF repaired = {0};

    text_repair(&repaired, text, true);
    cJSON_AddStringToObject(object, name, repaired.data);
}

static void add_measured(cJSON *result, const char *name, int64_t value)
{
    if (value >= 0)
        json_add_integer(result, name, value);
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
    if (execution->ending == WORKER_OUT_OF_MEMORY)
        add_text(report, "lost", span_of("its worker ran short of memory"));
    if (execution->ending == TIMED_OUT && execution->worker_stalled)
        add_text(report, "lost", span_of("its worker was held up while its time ran out"));
    result = cJSON_AddObjectToObject(report, "result");
    outcome = explain(execution, &reason, result);
    cJSON_AddStringToObject(result, "status", outcome.status);
    if (grade_applies(&execution->grade) && execution->ending != HOST_BUSY) {
        struct failed_check failure = grade_first_failure(&execution->grade);

        cJSON_AddBoolToObject(result, "passed", !failure.code && !outcome.reason_code);
        if (failure.code && execution->ending == EXITED) {
            add_sentence(&reason, failure.sentence);
            /* A crash goes before the wrong output that it caused. A test runner's exit code says less than its report.
             */
            if (!outcome.reason_code ||
                (!WIFSIGNALED(execution->wait_status) && strcmp(failure.code, "wrong_output") != 0))
                outcome.reason_code = failure.code;
        }
    }
    if (execution->had_files && execution->ending != EXITED && execution->program_started)
        add_sentence(&reason, "Its changes to the files were not collected.");
    if (execution->changes.refused > 0) {
        add_sentence(&reason, "Some paths in the workspace were refused and not returned; runmoat.changes says why.");
        if (!outcome.reason_code)
            outcome.reason_code = "paths_refused";
    }
    if (outcome.reason_code) {
        add_text(result, "reason", buf_span(&reason));
        cJSON_AddStringToObject(result, "reason_code", outcome.reason_code);
    }
    json_add_text(result, "isolation", execution->isolation);
    if (execution->layer.installed)
        cJSON_AddItemToObject(result, "installed", cJSON_Duplicate(execution->layer.installed, true));
    if (execution->compiler_bytes > 0)
        json_add_integer(result, "compiler_bytes", (int64_t)execution->compiler_bytes);
    add_measured(result, "wall_ms", execution->usage.wall_ms);
    add_measured(result, "compile_ms", execution->usage.compile_ms);
    add_measured(result, "cpu_ms", execution->usage.cpu_ms);
    add_measured(result, "peak_memory_bytes", execution->usage.peak_memory_bytes);
}
