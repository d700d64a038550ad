#include "executor/execution.h"

#include "common/clock.h"
#include "common/log.h"

#include <stdlib.h>

/* How long a runner has to send the last output of a program that was stopped, before the cgroup is killed. */
#define FINAL_OUTPUT_MS 500
#define BUSY_SAMPLE_US 40000
#define IDLE_SAMPLE_US 200000
/* A running execution that goes unsampled or unread for this long was delayed by its worker. */
#define STALL_US 1000000
/* A program that uses less than this share of one core is idle. */
#define IDLE_CPU_PERCENT 5

struct execution *execution_new(struct workload *workload, struct claim *claim)
{
    struct execution *execution = mem_zeroed(sizeof *execution);

    *execution = (struct execution){.workload = workload, .claim = *claim, .usage = {-1, -1, -1, -1}, .layer.fd = -1};
    *claim = (struct claim){0};
    execution->image = image_hold(workload->host->image);
    uv_timer_init(workload->host->loop, &execution->deadline);
    execution->deadline.data = execution;
    TAILQ_INSERT_TAIL(&workload->executions, execution, link);
    return execution;
}

void execution_free_job(struct execution *execution)
{
    job_free(&execution->job);
    buf_free(&execution->claim.job);
    buf_free(&execution->claim.ticket);
    buf_free(&execution->claim.salt);
}

void execution_end_building(struct execution *execution)
{
    if (execution->building)
        execution->workload->events->changed(execution->workload->owner);
    execution->building = false;
}

void execution_request_store(struct execution *execution, bool urgent)
{
    execution->workload->events->storable(execution->workload->owner, urgent);
}

void execution_measure(struct execution *execution)
{
    const struct cgroup *cgroup = container_cgroup(execution->container);
    int64_t elapsed_ms = (clock_us() - execution->phase_began_us + 500) / 1000;
    int64_t peak = cgroup_peak_bytes(cgroup);

    if (execution->phase == COMPILING)
        execution->usage.compile_ms = elapsed_ms;
    if (execution->phase != RUNNING || execution->usage.wall_ms >= 0)
        return;
    execution->usage.wall_ms = elapsed_ms;
    execution->usage.cpu_ms = (cgroup_cpu_us(cgroup) - execution->cpu_before_us + 500) / 1000;
    /* If the cgroup's peak is still the compiler's, or the kernel keeps none, use the program's maximum RSS. */
    if (peak > execution->peak_before_bytes)
        execution->usage.peak_memory_bytes = peak;
    else if (execution->has_exit)
        execution->usage.peak_memory_bytes = (int64_t)execution->exit.max_rss_kb * 1024;
}

static void detect_stall(struct execution *execution)
{
    int64_t long_ago_us = clock_us() - STALL_US;

    if ((execution->phase == COMPILING || execution->phase == RUNNING) && execution->ending == UNDECIDED &&
        (execution->sampled_at_us < long_ago_us || (execution->paused_at_us && execution->paused_at_us < long_ago_us)))
        execution->worker_stalled = true;
}

static void set_ending(struct execution *execution, enum ending ending, const char *detail)
{
    if (execution->ending != UNDECIDED)
        return;
    detect_stall(execution);
    execution->ending = ending;
    execution->ended_in = execution->phase;
    execution->detail = detail ? mem_string(detail) : NULL;
    if (execution->container)
        execution_measure(execution);
}

void execution_conclude(struct execution *execution, enum ending ending, const char *detail)
{
    bool collected = ending == EXITED && execution->ending == UNDECIDED;

    set_ending(execution, ending, detail);
    /* An out-of-memory kill can look like a crash, a timeout or a dead runner, so the kernel's count overrides them. */
    if (execution->phase > STARTING && execution->ending != CANCELLED &&
        cgroup_oom_kills(container_cgroup(execution->container)) > 0)
        execution->ending =
            cgroup_reached_limit(container_cgroup(execution->container)) ? OUT_OF_MEMORY : WORKER_OUT_OF_MEMORY;
    if (execution->ending == OUR_FAILURE)
        log_attempt(execution->claim.run_id, execution->claim.attempt_id, "giving up: %s", execution->detail);
    if (execution->ending != EXITED)
        changes_free(&execution->changes);
    /* Removing a container takes CPU, so one that ended cleanly is kept until its result has been stored. */
    if (execution->container && collected) {
        container_listen(execution->container, NULL, NULL);
        container_pause(execution->container, true);
    } else if (execution->container) {
        cgroup_kill(container_cgroup(execution->container));
        container_destroy(execution->container);
        execution->container = NULL;
    }
    execution->phase = ENDED;
    uv_timer_stop(&execution->deadline);
    execution_free_job(execution);
    execution_end_building(execution);
    execution_request_store(execution, true);
    execution->workload->events->changed(execution->workload->owner);
}

static void on_final_output_timeout(uv_timer_t *timer)
{
    execution_conclude(timer->data, UNDECIDED, NULL);
}

void execution_stop(struct execution *execution, enum ending ending, const char *detail)
{
    if (execution->ending != UNDECIDED || execution->dropped)
        return;
    if (execution->phase <= STARTING) {
        execution_conclude(execution, ending, detail);
        return;
    }
    set_ending(execution, ending, detail);
    container_hang_up(execution->container);
    container_pause(execution->container, false);
    uv_timer_start(&execution->deadline, on_final_output_timeout, FINAL_OUTPUT_MS, 0);
}

void execution_sample(struct execution *execution)
{
    int64_t now_us = clock_us(), elapsed_us = now_us - execution->sampled_at_us, cpu_us;

    detect_stall(execution);
    if ((execution->phase != COMPILING && execution->phase != RUNNING) ||
        elapsed_us < (execution->idle ? IDLE_SAMPLE_US : BUSY_SAMPLE_US))
        return;
    cpu_us = cgroup_cpu_us(container_cgroup(execution->container));
    execution->idle = (cpu_us - execution->sampled_cpu_us) * 100 < elapsed_us * IDLE_CPU_PERCENT;
    execution->sampled_at_us = now_us;
    execution->sampled_cpu_us = cpu_us;
    execution->sampled_memory_mb = (cgroup_memory_bytes(container_cgroup(execution->container)) >> 20) + 1;
    /* Stop at the first out-of-memory kill: a parent might otherwise wait until its deadline for the dead child. */
    if (cgroup_oom_kills(container_cgroup(execution->container)) > 0)
        execution_stop(execution, OUT_OF_MEMORY, NULL);
}

void execution_resume(struct execution *execution)
{
    execution->paused_at_us = 0;
    if (execution->phase > STARTING && execution->phase < ENDED)
        container_pause(execution->container, false);
}

static void free_execution(uv_handle_t *handle)
{
    struct execution *execution = handle->data;

    buf_free(&execution->binary);
    buf_free(&execution->warnings);
    output_free(&execution->output);
    changes_free(&execution->changes);
    cache_release(&execution->layer);
    grade_free(&execution->grade);
    image_release(&execution->image);
    free(execution->detail);
    free(execution);
}

void execution_drop(struct execution *execution)
{
    if (execution->container)
        container_destroy(execution->container);
    execution->container = NULL;
    execution->phase = ENDED;
    execution->dropped = true;
    execution_free_job(execution);
    uv_timer_stop(&execution->deadline);
    execution_end_building(execution);
    if (execution->in_batch)
        return; /* the store drops it again when the batch is answered */
    TAILQ_REMOVE(&execution->workload->executions, execution, link);
    execution->workload->events->changed(execution->workload->owner);
    uv_close((uv_handle_t *)&execution->deadline, free_execution);
}
