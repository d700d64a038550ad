#include "executor/stages.h"

#include "common/clock.h"
#include "executor/plan.h"

#include <errno.h>
#include <string.h>

/* For the runner's own work: writing the files before, and reading them back after. */
#define HANDLING_TIMEOUT_MS 30000
/* With this much output unstored, the worker stops reading, and a program that prints blocks. */
#define PAUSE_AT_BYTES (2 << 20)
/* A binary whose compiler printed more than this is not cached. */
#define WARNINGS_MAX_BYTES (256 << 10)

/* Before the user's code has started a failure is ours, and is retried. After that it may be the program's doing. */
static void fail(struct execution *execution, const char *how)
{
    bool code_started = execution->phase == TO_RUN ? execution->usage.compile_ms >= 0 : execution->phase >= COMPILING;

    execution_conclude(execution, code_started ? CONTAINER_FAILED : OUR_FAILURE, how);
}

static void on_deadline(uv_timer_t *timer)
{
    struct execution *execution = timer->data;

    if (execution->phase == COMPILING || execution->phase == RUNNING)
        execution_stop(execution, TIMED_OUT, NULL);
    else
        fail(execution, "the runner stopped answering");
}

static void enter_phase(struct execution *execution, enum phase phase, int64_t timeout_ms)
{
    execution->phase = phase;
    execution->phase_began_us = execution->sampled_at_us = clock_us();
    if (execution->ending != UNDECIDED)
        return;
    container_expire_in(execution->container, timeout_ms);
    uv_update_time(execution->deadline.loop);
    uv_timer_start(&execution->deadline, on_deadline, (uint64_t)timeout_ms, 0);
}

static bool apply_limits(struct execution *execution, int64_t memory_mb, int64_t processes)
{
    struct cgroup_limits limits = {memory_mb, execution->limits.cpu_millicores, processes};
    struct error err;

    if (container_limit(execution->container, limits, &err) == 0)
        return true;
    execution_conclude(execution, errno == EBUSY ? OUT_OF_MEMORY : OUR_FAILURE, err.message);
    return false;
}

static void add_output(struct execution *execution, enum stream stream, struct span bytes)
{
    if (execution->phase < RUNNING && stream == STDERR)
        execution->compiler_bytes += bytes.length;
    if (!output_add(&execution->output, stream, bytes, (size_t)execution->limits.output_bytes)) {
        execution_stop(execution, OUTPUT_LIMIT, NULL);
        return;
    }
    if (execution->phase == COMPILING && execution->warnings.length <= WARNINGS_MAX_BYTES)
        buf_add(&execution->warnings, bytes);
    if (execution->phase >= RUNNING && stream == STDOUT && execution->grade.check_output)
        buf_add(&execution->grade.printed, bytes);
    if (execution->output.unstored_bytes > PAUSE_AT_BYTES && execution->ending == UNDECIDED) {
        container_pause(execution->container, true);
        execution->paused_at_us = clock_us();
        execution_request_store(execution, true);
    } else {
        execution_request_store(execution, false);
    }
}

/* The runner waits for these frames, so the compiler's higher limits are replaced before the program can start. */
static void start_program(struct execution *execution, struct buf *frames)
{
    const struct cgroup *cgroup = container_cgroup(execution->container);

    enter_phase(execution, TO_RUN, HANDLING_TIMEOUT_MS);
    if (!apply_limits(execution, execution->limits.memory_mb, execution->limits.processes))
        return;
    execution->sampled_cpu_us = execution->cpu_before_us = cgroup_cpu_us(cgroup);
    if (execution->usage.compile_ms >= 0 && !cgroup_reset_peak(cgroup))
        execution->peak_before_bytes = cgroup_peak_bytes(cgroup);
    plan_run(frames, execution->language, &execution->job, &execution->limits, execution->warm);
    container_send(execution->container, frames);
    cgroup_label(cgroup, execution->claim.run_id);
    execution_free_job(execution);
}

static void on_ready(void *owner)
{
    struct execution *execution = owner;
    AUTO_BUF warnings = buf_take(&execution->warnings);
    AUTO_BUF binary = buf_take(&execution->binary);
    AUTO_BUF frames = {0};

    plan_files(&frames, execution->language, &execution->job);
    if (execution->building) {
        enter_phase(execution, TO_COMPILE, HANDLING_TIMEOUT_MS);
        if (!apply_limits(execution, execution->limits.compile_memory_mb, COMPILER_PROCESSES))
            return;
        plan_compile(&frames, execution->language, &execution->job);
        container_send(execution->container, &frames);
        return;
    }
    if (binary.length > 0)
        frame_put(&frames, FRAME_BINARY, (struct span[]){buf_span(&binary)}, 1);
    start_program(execution, &frames);
    if (warnings.length > 0 && execution->phase != ENDED)
        add_output(execution, STDERR, buf_span(&warnings));
}

static bool on_started(struct execution *execution, struct frame frame)
{
    if (execution->phase == TO_COMPILE)
        enter_phase(execution, COMPILING, execution->limits.compile_timeout_ms);
    else
        enter_phase(execution, RUNNING, execution->limits.timeout_ms);
    return true;
}

static bool on_output(struct execution *execution, struct frame frame)
{
    add_output(execution, frame.type == FRAME_STDOUT ? STDOUT : STDERR, frame.payload);
    return true;
}

static bool on_artifact(struct execution *execution, struct frame frame)
{
    buf_add(&execution->binary, frame.payload);
    return execution->binary.length <= ARTIFACT_MAX_BYTES;
}

static bool on_compiled(struct execution *execution, struct frame frame)
{
    AUTO_BUF frames = {0};
    struct frame_exit result;

    if (!frame_head(&frame, &result, sizeof result))
        return false;
    if (result.wait_status != 0 || execution->ending != UNDECIDED) {
        execution_conclude(execution, COMPILE_FAILED, NULL);
        return true;
    }
    execution_measure(execution);
    if (execution->binary.length > 0 && execution->warnings.length <= WARNINGS_MAX_BYTES)
        builds_keep(&execution->workload->builds, &execution->build_key, &execution->binary, &execution->warnings);
    execution_end_building(execution);
    start_program(execution, &frames);
    return true;
}

static bool on_exited(struct execution *execution, struct frame frame)
{
    execution->has_exit = frame_head(&frame, &execution->exit, sizeof execution->exit);
    execution_measure(execution);
    enter_phase(execution, COLLECTING, HANDLING_TIMEOUT_MS);
    return execution->has_exit;
}

static bool on_report(struct execution *execution, struct frame frame)
{
    buf_add(&execution->grade.report, frame.payload);
    return execution->grade.report.length <= REPORT_MAX_BYTES;
}

static bool on_change(struct execution *execution, struct frame frame)
{
    return changes_add(&execution->changes, frame, &execution->limits, execution->given_files);
}

static bool on_done(struct execution *execution, struct frame frame)
{
    execution_conclude(execution, EXITED, NULL);
    return true;
}

static bool on_fault(struct execution *execution, struct frame frame)
{
    int32_t number;
    struct error fault;

    if (!frame_head(&frame, &number, sizeof number))
        return false;
    error_set(&fault, "the runner could not %.*s: %s", (int)(frame.payload.length < 100 ? frame.payload.length : 100),
              frame.payload.data, strerror(number));
    if (number == ENOSPC && (execution->phase == TO_COMPILE || execution->phase == TO_RUN))
        execution_conclude(execution, REFUSED, "its files do not fit in the workspace (workspace_mb)");
    else if (number == ENOMEM)
        execution_conclude(execution, OUT_OF_MEMORY, NULL);
    else
        fail(execution, fault.message);
    return true;
}

#define IN(phase) (1U << (phase))

/* The phases in which each frame is allowed. A handler returns false for a frame that breaks the protocol. */
static const struct {
    enum frame_type type;
    unsigned phases;
    bool (*handle)(struct execution *execution, struct frame frame);
} rules[] = {
    {FRAME_STDOUT, IN(COMPILING) | IN(RUNNING) | IN(COLLECTING), on_output},
    {FRAME_STDERR, IN(COMPILING) | IN(RUNNING) | IN(COLLECTING), on_output},
    {FRAME_STARTED, IN(TO_COMPILE) | IN(TO_RUN), on_started},
    {FRAME_ARTIFACT, IN(COMPILING), on_artifact},
    {FRAME_COMPILED, IN(COMPILING), on_compiled},
    {FRAME_EXITED, IN(RUNNING), on_exited},
    {FRAME_REPORT, IN(COLLECTING), on_report},
    {FRAME_NOTE, IN(COLLECTING), on_change},
    {FRAME_CHANGE, IN(COLLECTING), on_change},
    {FRAME_DATA, IN(COLLECTING), on_change},
    {FRAME_DONE, IN(COLLECTING), on_done},
    {FRAME_FAULT, ~0U, on_fault},
};

static void on_frame(void *owner, struct frame frame)
{
    struct execution *execution = owner;

    for (size_t i = 0; i < COUNT(rules); i++)
        if (rules[i].type == frame.type && (rules[i].phases & IN(execution->phase)) &&
            rules[i].handle(execution, frame))
            return;
    fail(execution, "the runner broke the protocol");
}

static void on_ended(void *owner, const struct error *why)
{
    struct execution *execution = owner;
    int64_t elapsed_ms = (clock_us() - execution->phase_began_us) / 1000;

    /* If this worker was frozen, the reaper may have killed the container for passing its deadline: a timeout. */
    if ((execution->phase == RUNNING && elapsed_ms >= execution->limits.timeout_ms) ||
        (execution->phase == COMPILING && elapsed_ms >= execution->limits.compile_timeout_ms))
        execution_conclude(execution, TIMED_OUT, NULL);
    else
        fail(execution, why->message);
}

void stages_begin(struct execution *execution)
{
    static const struct container_events events = {on_ready, on_frame, on_ended};

    container_listen(execution->container, &events, execution);
    if (container_is_ready(execution->container))
        on_ready(execution);
}
