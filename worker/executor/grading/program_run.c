#include "executor/grading/program_run.h"

#include "executor/plan.h"
#include "executor/staging.h"

#include <sys/param.h>

#define JUDGE_KEPT_BYTES (1 << 20)

static void on_output(void *owner, enum stream stream, struct span bytes)
{
    struct program_run *run = owner;
    size_t room = run->is_solution ? (size_t)run->limits.output_bytes - run->printed_bytes
                                   : JUDGE_KEPT_BYTES - run->output[stream].length;

    buf_append(&run->output[stream], bytes.data, MIN(bytes.length, room));
    run->printed_bytes += MIN(bytes.length, room);
    if (run->is_solution && bytes.length > room)
        program_run_stop(run, OUTPUT_LIMIT);
    else if (stream == STDOUT && run->channel == CHANNEL_STDIN)
        run->events->said(run->owner, bytes);
}

static bool on_product(void *owner, struct frame frame)
{
    struct program_run *run = owner;

    if (frame.type == FRAME_ARTIFACT) {
        buf_add(&run->binary, frame.payload);
        return run->binary.length <= ARTIFACT_MAX_BYTES;
    }
    if (frame.type != FRAME_REPLY)
        return frame.type == FRAME_REPORT || changes_add(&run->changes, frame, &run->limits, run->given_files);
    if (run->channel == CHANNEL_SOCKET)
        run->events->said(run->owner, frame.payload);
    return run->channel == CHANNEL_SOCKET;
}

static void on_ended(void *owner)
{
    struct program_run *run = owner;

    run->execution->forked |= run->is_solution && run->stage->is_forked;
    sandbox_destroy(run->sandbox);
    run->sandbox = NULL;
    run->events->ended(run->owner);
}

void program_run_start(struct program_run *run, struct execution *execution, struct program_request request,
                       const struct program_events *events, void *owner)
{
    static const struct stage_events listening = {on_output, on_product, on_ended};
    const struct job *job = request.job;
    const cJSON *language = json_get(execution->image->languages, job->language);
    struct stage_request stage = request.is_compile ? staging_compile(execution, &request.limits)
                                                    : staging_program(execution, &request.limits, job);
    AUTO_BUF frames = {0};
    bool is_warm;

    *run = (struct program_run){.execution = execution,
                                .limits = request.limits,
                                .channel = job->channel,
                                .is_solution = request.is_solution,
                                .given_files = job->file_count,
                                .events = events,
                                .owner = owner};
    run->sandbox = staging_take(execution, job, &request.limits, request.is_solution, &is_warm, &frames);
    if (!request.is_solution)
        stage.cpu_timeout_ms = 0;
    if (request.binary.length > 0)
        frame_put(&frames, FRAME_BINARY, &request.binary, 1);
    if (request.is_compile)
        plan_compile(&frames, execution->image, language, job, &request.limits);
    else
        plan_run(&frames, execution->image, language, job, &request.limits, is_warm);
    run->stage = stage_start(run->sandbox, stage, &frames, &listening, run);
}

bool program_run_is_going(const struct program_run *run)
{
    return run->sandbox != NULL;
}

bool program_run_has_ended(const struct program_run *run)
{
    return run->stage && !run->sandbox;
}

bool program_run_succeeded(const struct program_run *run)
{
    return program_run_has_ended(run) && run->stage->ending == EXITED && run->stage->exit.wait_status == 0;
}

void program_run_stop(struct program_run *run, enum ending ending)
{
    if (program_run_is_going(run))
        stage_stop(run->stage, ending, NULL);
}

bool program_run_was_void(const struct program_run *run)
{
    enum ending ending = program_run_has_ended(run) ? run->stage->ending : UNDECIDED;

    return ending == OUR_FAILURE || ending == REFUSED || ending == HOST_BUSY || ending == WORKER_OUT_OF_MEMORY ||
           (ending == TIMED_OUT && run->stage->stalled);
}

void program_run_free(struct program_run *run)
{
    stage_close(&run->stage);
    if (run->sandbox)
        sandbox_destroy(run->sandbox);
    buf_free(&run->output[STDOUT]);
    buf_free(&run->output[STDERR]);
    buf_free(&run->binary);
    changes_free(&run->changes);
    *run = (struct program_run){0};
}
