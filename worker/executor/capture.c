#include "executor/capture.h"

#include "executor/shares.h"

void capture_output(void *owner, enum stream stream, struct span bytes)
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
        grade_add_printed(&execution->grade, bytes);
    is_behind = shares_must_pause_output(execution);
    if (is_behind)
        stage_pause(execution->stage, true);
    execution_request_store(execution, is_behind);
}

bool capture_product(void *owner, struct frame frame)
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
    if (frame.type == FRAME_RESULT)
        buf_add(&execution->value, frame.payload);
    else if (frame.type == FRAME_DISPLAYS
                 ? !displays_add(&execution->displays, frame.payload, (size_t)execution->limits.output_bytes)
                 : !changes_add(&execution->changes, frame, &execution->limits, execution->given_files))
        return false;
    shares_pace(execution);
    return execution->value.length <= RESULT_MAX_BYTES + 1;
}

void capture_start_program(struct execution *execution, struct sandbox *sandbox, struct stage_request request,
                           struct buf *frames, const struct stage_events *events)
{
    execution->phase = RUNNING;
    execution->stage = stage_start(sandbox, request, frames, events, execution);
    if (execution->is_interactive) {
        stage_send(execution->stage, execution->job.input);
        execution->workload->input_likely = true;
        execution->workload->events->changed(execution->workload->owner);
    }
    execution_free_job(execution);
}

void capture_end_of_program(struct execution *execution)
{
    const struct stage *stage = execution->stage;

    execution->usage.wall_ms = stage->wall_ms;
    execution->usage.cpu_ms = stage->cpu_ms;
    execution->usage.peak_memory_bytes = stage->peak_memory_bytes;
    execution->worker_stalled |= stage->stalled;
    execution->forked = stage->is_forked;
    execution->program_started = stage->has_started;
    execution->wait_status = stage->exit.wait_status;
}
