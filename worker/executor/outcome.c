#include "executor/outcome.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

/* Ends the sentence with the setting that applied: the policy's rule, or the worker's ceiling if that was lower. */
static void name_limit(struct buf *reason, const char *rule, int64_t applied, int64_t asked)
{
    buf_printf(reason, applied < asked ? " (the worker's ceiling_%s)." : " (%s).", rule);
}

#define NAME_LIMIT(reason, execution, rule)                                                                            \
    name_limit(reason, #rule, (execution)->limits.rule, (execution)->ticket.limits.rule)

static struct outcome explain_timeout(const struct execution *execution, struct end end, struct buf *reason)
{
    if (end.of_compile) {
        buf_printf(reason, "Compiling ran past its time limit of %g s",
                   (double)execution->limits.compile_timeout_ms / 1000);
        NAME_LIMIT(reason, execution, compile_timeout_ms);
        return (struct outcome){"timed_out", "over_compile_timeout_ms"};
    }
    buf_printf(reason, "The program ran past its wall time limit of %g s", (double)execution->limits.timeout_ms / 1000);
    NAME_LIMIT(reason, execution, timeout_ms);
    return (struct outcome){"timed_out", "over_timeout_ms"};
}

static struct outcome explain_memory(const struct execution *execution, struct end end, struct buf *reason)
{
    if (end.of_compile) {
        buf_printf(reason, "Compiling reached its memory limit of %" PRId64 " MiB",
                   execution->limits.compile_memory_mb);
        NAME_LIMIT(reason, execution, compile_memory_mb);
        return (struct outcome){"out_of_memory", "over_compile_memory_mb"};
    }
    buf_printf(reason, "The %s reached its memory limit of %" PRId64 " MiB",
               execution->session_id[0] ? "session" : "program", execution->limits.memory_mb);
    NAME_LIMIT(reason, execution, memory_mb);
    return (struct outcome){"out_of_memory", "over_memory_mb"};
}

static struct outcome explain_exit(struct end end, struct buf *reason)
{
    int status = end.wait_status;

    if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));

        buf_printf(reason, "The %s was killed by signal %d (SIG%s).", end.subject, WTERMSIG(status),
                   name ? name : "RT");
        return (struct outcome){"failed", "signal"};
    }
    if (WEXITSTATUS(status) == 0)
        return (struct outcome){"succeeded", NULL};
    buf_printf(reason, "The %s exited with code %d.", end.subject, WEXITSTATUS(status));
    return (struct outcome){"failed", "exit_code"};
}

struct outcome outcome_explain(const struct execution *execution, struct end end, struct buf *reason)
{
    switch (end.ending) {
    case EXITED:
        return explain_exit(end, reason);
    case COMPILE_FAILED:
        buf_printf(reason, "The program did not compile; the compiler's messages are in stderr.");
        return (struct outcome){"compile_error", "compile_error"};
    case TIMED_OUT:
        return explain_timeout(execution, end, reason);
    case CPU_TIMED_OUT:
        buf_printf(reason, "The program used more than its CPU time limit of %g s (cpu_timeout).",
                   (double)execution->ticket.cpu_timeout_ms / 1000);
        return (struct outcome){"timed_out", "over_cpu_timeout_ms"};
    case HOST_BUSY:
        buf_printf(
            reason,
            "The worker's host was too busy to give the %s its time, even in %d times the limit. That says nothing "
            "of the program: run it again.",
            end.of_compile ? "compiler" : end.subject, STAGE_MOST_TIMEOUTS);
        return (struct outcome){"timed_out", "host_busy"};
    case OUT_OF_MEMORY:
        return explain_memory(execution, end, reason);
    case WORKER_OUT_OF_MEMORY:
        buf_printf(reason,
                   "The worker's sandboxes together ran out of memory (memory_total_mb). That says nothing of the %s, "
                   "which was within its own limit.",
                   end.subject);
        return (struct outcome){"sandbox_error", "worker_out_of_memory"};
    case OUTPUT_LIMIT:
        buf_printf(reason, "The %s printed more than the output limit of %" PRId64 " bytes",
                   end.of_compile ? "compiler" : end.subject, execution->limits.output_bytes);
        buf_printf(reason, "%s", execution->is_session ? " between its cells" : "");
        NAME_LIMIT(reason, execution, output_bytes);
        return (struct outcome){"output_limit", "over_output_bytes"};
    case CANCELLED:
        buf_printf(reason, "Cancelled while it was running.");
        return (struct outcome){"cancelled", "cancelled"};
    case SESSION_ENDED:
        buf_printf(reason, "Its session ended %s.%s%s", execution->isolation ? "while it was running" : "before it ran",
                   end.detail ? " " : "", end.detail ? end.detail : "");
        return (struct outcome){"cancelled", "session_ended"};
    case CLOSED:
        buf_printf(reason, "Its owner closed it.");
        return (struct outcome){"succeeded", "closed"};
    case IDLE_TOO_LONG:
        buf_printf(reason, "The session had no cell for %g s (idle_timeout).",
                   (double)execution->ticket.session.idle_ms / 1000);
        return (struct outcome){"timed_out", "over_session_idle_ms"};
    case OPEN_TOO_LONG:
        buf_printf(reason, "The session reached the end of its life of %g s (session_life_ms).",
                   (double)execution->ticket.session.life_ms / 1000);
        return (struct outcome){"timed_out", "over_session_life_ms"};
    case DRAINED:
        buf_printf(reason, "The session ended because its worker is stopping.");
        return (struct outcome){"cancelled", "worker_drained"};
    case REFUSED:
        buf_printf(reason, "The worker refused to run it: %s.", end.detail);
        return (struct outcome){"refused", "refused_by_worker"};
    default:
        buf_printf(reason, "The %s's container failed: %s.", end.subject, end.detail);
        return (struct outcome){"failed", "container_failed"};
    }
}
