#include "executor/plain_run.h"

#include "executor/plan.h"
#include "executor/staging.h"

#include <sys/wait.h>

/* With this much output unstored, the worker stops reading, and a program that prints blocks. */
#define PAUSE_AT_BYTES (2 << 20)

static void compile(struct execution *execution, struct buf *frames);
static void on_compiled(void *owner);
static void run(struct execution *execution, struct buf *frames, bool follows_compile);
static void on_run_ended(void *owner);
static void on_output(void *owner, enum stream stream, struct span bytes);
static bool on_product(void *owner, struct frame frame);

void plain_run_start(struct execution *execution)
{
    AUTO_BUF frames = {0};

    execution->sandbox = staging_take(execution, &execution->job, &execution->limits, true, &execution->warm, &frames);
    if (execution->building) {
        compile(execution, &frames);
        return;
    }
    if (execution->binary.length > 0)
        frame_put(&frames, FRAME_BINARY, (struct span[]){buf_span(&execution->binary)}, 1);
    buf_free(&execution->binary);
    run(execution, &frames, false);
    /* A cached binary comes with its compiler's warnings. */
    if (execution->warnings.length > 0) {
        execution->compiler_bytes = execution->warnings.length;
        on_output(execution, STDERR, buf_span(&execution->warnings));
    }
}

void plain_run_fail_again(struct execution *execution, struct span messages)
{
    bool fits = output_add(&execution->output, STDERR, messages, (size_t)execution->limits.output_bytes);

    execution->phase = COMPILING;
    execution->compiler_bytes = messages.length;
    execution->usage.compile_ms = 0;
    execution_conclude(execution, fits ? COMPILE_FAILED : OUTPUT_LIMIT, NULL);
}

static void compile(struct execution *execution, struct buf *frames)
{
    static const struct stage_events events = {on_output, on_product, on_compiled};
    const struct limits *limits = &execution->limits;

    plan_compile(frames, execution->image, execution->language, &execution->job, limits);
    execution->phase = COMPILING;
    execution->stage = stage_start(execution->sandbox, staging_compile(execution, limits), frames, &events, execution);
}

static void on_compiled(void *owner)
{
    struct execution *execution = owner;
    const struct stage *stage = execution->stage;
    AUTO_BUF frames = {0};

    execution->usage.compile_ms = stage->wall_ms;
    execution->worker_stalled = stage->stalled;
    if (stage->ending != EXITED)
        buf_free(&execution->binary);
    if (execution->warnings.length <= BUILD_WARNINGS_MAX_BYTES && !execution->job.dry_run.data &&
        (execution->binary.length > 0 || (stage->ending == COMPILE_FAILED && WIFEXITED(stage->exit.wait_status))))
        builds_keep(&execution->workload->builds, &execution->build_key, &execution->binary, &execution->warnings);
    if (stage->ending != EXITED) {
        execution_conclude(execution, stage->ending, stage->detail);
        return;
    }
    execution_end_building(execution);
    stage_close(&execution->stage);
    run(execution, &frames, true);
}

static void run(struct execution *execution, struct buf *frames, bool follows_compile)
{
    static const struct stage_events events = {on_output, on_product, on_run_ended};
    const struct limits *limits = &execution->limits;
    struct stage_request request = staging_program(execution, limits, &execution->job);

    request.follows_code = follows_compile;
    plan_run(frames, execution->image, execution->language, &execution->job, limits, execution->warm);
    execution_free_job(execution);
    execution->phase = RUNNING;
    execution->stage = stage_start(execution->sandbox, request, frames, &events, execution);
}

static void on_run_ended(void *owner)
{
    struct execution *execution = owner;
    const struct stage *stage = execution->stage;

    execution->usage.wall_ms = stage->wall_ms;
    execution->usage.cpu_ms = stage->cpu_ms;
    execution->usage.peak_memory_bytes = stage->peak_memory_bytes;
    execution->worker_stalled |= stage->stalled;
    execution->forked = stage->is_forked;
    execution->program_started = stage->has_started;
    execution->wait_status = stage->exit.wait_status;
    execution_conclude(execution, stage->ending, stage->detail);
}

static void on_output(void *owner, enum stream stream, struct span bytes)
{
    struct execution *execution = owner;
    bool is_behind;

    if (execution->phase == COMPILING && stream == STDERR)
        execution->compiler_bytes += bytes.length;
    if (!output_add(&execution->output, stream, bytes, (size_t)execution->limits.output_bytes)) {
        stage_stop(execution->stage, OUTPUT_LIMIT, NULL);
        return;
    }
    if (execution->phase == COMPILING && execution->warnings.length <= BUILD_WARNINGS_MAX_BYTES)
        buf_add(&execution->warnings, bytes);
    if (execution->phase == RUNNING && stream == STDOUT && execution->grade.check_output)
        buf_add(&execution->grade.printed, bytes);
    is_behind = execution->output.unstored_bytes > PAUSE_AT_BYTES;
    if (is_behind)
        stage_pause(execution->stage, true);
    execution_request_store(execution, is_behind);
}

static bool on_product(void *owner, struct frame frame)
{
    struct execution *execution = owner;

    if (frame.type == FRAME_ARTIFACT) {
        buf_add(&execution->binary, frame.payload);
        return execution->binary.length <= ARTIFACT_MAX_BYTES;
    }
    if (frame.type == FRAME_REPORT) {
        buf_add(&execution->grade.report, frame.payload);
        return execution->grade.report.length <= REPORT_MAX_BYTES;
    }
    return changes_add(&execution->changes, frame, &execution->limits, execution->given_files);
}
