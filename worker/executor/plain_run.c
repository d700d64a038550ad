#include "executor/plain_run.h"

#include "executor/capture.h"
#include "executor/plan.h"
#include "executor/staging.h"

#include <sys/wait.h>

static void compile(struct execution *execution, struct buf *frames);
static void on_compiled(void *owner);
static void run(struct execution *execution, struct buf *frames, bool follows_compile);
static void on_run_ended(void *owner);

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
        capture_output(execution, STDERR, buf_span(&execution->warnings));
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
    static const struct stage_events events = {capture_output, capture_product, on_compiled};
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
    static const struct stage_events events = {capture_output, capture_product, on_run_ended};
    const struct limits *limits = &execution->limits;
    struct stage_request request = staging_program(execution, limits, &execution->job);

    request.follows_code = follows_compile;
    plan_run(frames, execution->image, execution->language, &execution->job, limits, execution->warm);
    capture_start_program(execution, execution->sandbox, request, frames, &events);
}

static void on_run_ended(void *owner)
{
    struct execution *execution = owner;

    capture_end_of_program(execution);
    execution_conclude(execution, execution->stage->ending, execution->stage->detail);
}
