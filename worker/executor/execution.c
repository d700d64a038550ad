#include "executor/execution.h"

#include "common/clock.h"
#include "common/log.h"

#include <stdlib.h>
#include <string.h>

struct execution *execution_new(struct workload *workload, struct claim *claim)
{
    struct execution *execution = mem_zeroed(sizeof *execution);

    *execution = (struct execution){.workload = workload, .claim = *claim, .usage = {-1, -1, -1, -1}};
    *claim = (struct claim){0};
    execution->image = image_hold(workload->host->image);
    uv_idle_init(workload->host->loop, &execution->closing);
    execution->closing.data = execution;
    TAILQ_INSERT_TAIL(&workload->executions, execution, link);
    return execution;
}

void execution_free_job(struct execution *execution)
{
    job_free(&execution->job);
    buf_free(&execution->claim.job);
    buf_free(&execution->claim.ticket);
    buf_free(&execution->claim.salt);
    buf_free(&execution->claim.evictions);
}

bool execution_awaits_build(const struct execution *execution)
{
    const struct execution *other;

    TAILQ_FOREACH (other, &execution->workload->executions, link)
        if (other->building && memcmp(&other->build_key, &execution->build_key, sizeof other->build_key) == 0)
            return !execution->builds_alone;
    return false;
}

void execution_end_building(struct execution *execution)
{
    struct execution *other;

    if (!execution->building)
        return;
    execution->building = false;
    TAILQ_FOREACH (other, &execution->workload->executions, link)
        other->builds_alone |= memcmp(&other->build_key, &execution->build_key, sizeof other->build_key) == 0;
    execution->workload->events->changed(execution->workload->owner);
}

void execution_request_store(struct execution *execution, bool urgent)
{
    execution->workload->events->storable(execution->workload->owner, urgent);
}

static void destroy_sandbox(struct execution *execution)
{
    if (execution->sandbox)
        sandbox_destroy(execution->sandbox);
    execution->sandbox = NULL;
}

static void close_stages(struct execution *execution)
{
    const struct driver *driver = execution->driver;

    stage_close(&execution->stage);
    execution->driver = NULL;
    if (driver)
        driver->close(execution);
    execution->lacks_files = false;
}

bool execution_waits_its_turn(const struct execution *execution)
{
    return execution->phase == WAITING && !execution->lacks_files && !execution->awaits_packages &&
           !execution->awaits_session;
}

bool execution_has_backlog(const struct execution *execution)
{
    const struct execution *other;

    TAILQ_FOREACH (other, &execution->workload->executions, link)
        if (other->share == execution->share && execution_waits_its_turn(other))
            return true;
    return false;
}

int64_t execution_used_mb(const struct execution *execution)
{
    if (execution->stage && execution->stage->sampled_memory_mb)
        return execution->stage->sampled_memory_mb;
    return execution->phase <= WAITING ? 0 : execution->idle_memory_mb;
}

bool execution_is_idle_session(const struct execution *execution)
{
    return execution->is_session && execution->phase == RUNNING && !execution->stage && !execution->is_lent;
}

const struct execution *execution_cell_of(const struct execution *session)
{
    const struct execution *latest = NULL;

    for (const struct execution *later = session; session->is_session && later; later = TAILQ_NEXT(later, link))
        if (strcmp(later->session_id, session->claim.run_id) == 0)
            latest = later;
    return latest;
}

void execution_conclude(struct execution *execution, enum ending ending, const char *detail)
{
    struct workload *workload = execution->workload;
    bool is_busy;

    workload->ended_at_ms[workload->ends++ % RECENT_ENDS] = clock_ms();
    execution->ending = ending;
    execution->ended_in = execution->phase;
    execution->detail = detail ? mem_string(detail) : NULL;
    execution->phase = ENDED;
    if (ending == OUR_FAILURE)
        log_attempt(execution->claim.run_id, execution->claim.attempt_id, "giving up: %s", detail);
    close_stages(execution);
    grade_list_tests(&execution->grade, &execution->cases);
    is_busy = execution_has_backlog(execution);
    if (ending != EXITED && !execution->is_collected)
        changes_free(&execution->changes);
    /* Removing a sandbox takes CPU, so a worker with nothing else to do stores a small result first. */
    if (ending != EXITED || is_busy || execution->changes.bytes >= LARGE_FILE_BYTES)
        destroy_sandbox(execution);
    execution_free_job(execution);
    execution_end_building(execution);
    execution_request_store(execution, !is_busy);
    workload->events->changed(workload->owner);
}

void execution_cancel(struct execution *execution)
{
    if (execution->driver && execution->driver->cancel)
        execution->driver->cancel(execution);
    else if (execution->phase <= WAITING || execution->driver)
        execution_conclude(execution, CANCELLED, NULL);
    else if (execution->stage && execution->stage->phase < STAGE_COLLECTING)
        stage_stop(execution->stage, CANCELLED, NULL);
}

static void free_execution(uv_handle_t *handle)
{
    struct execution *execution = handle->data;

    buf_free(&execution->binary);
    buf_free(&execution->warnings);
    output_free(&execution->output);
    changes_free(&execution->changes);
    displays_free(&execution->displays);
    buf_free(&execution->value);
    layer_set_release(&execution->layers);
    grade_free(&execution->grade);
    cases_free(&execution->cases);
    image_release(&execution->image);
    free(execution->detail);
    free(execution);
}

void execution_drop(struct execution *execution)
{
    close_stages(execution);
    destroy_sandbox(execution);
    execution->phase = ENDED;
    execution->dropped = true;
    execution_free_job(execution);
    execution_end_building(execution);
    if (execution->lane)
        return; /* the store drops it again when the batch is answered */
    workload_release_share(execution->workload, execution->share);
    execution->share = NULL;
    TAILQ_REMOVE(&execution->workload->executions, execution, link);
    execution->workload->events->changed(execution->workload->owner);
    uv_close((uv_handle_t *)&execution->closing, free_execution);
}
