/* An execution's life. What its runner says meanwhile is handled in stages.c. */
#include "executor/execution.h"

#include "common/clock.h"
#include "common/log.h"
#include "executor/plan.h"
#include "executor/stages.h"
#include "executor/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* How long a runner has to send the last output of a program that was stopped, before the cgroup is killed. */
#define LAST_WORDS_MS 500
#define BUSY_SAMPLE_US 40000
#define IDLE_SAMPLE_US 200000
#define HELD_UP_US 1000000
/* After its disk has failed an execution, a worker leaves the retry to others for longer than they take to poll. */
#define REST_MS 2000

static void acquire(struct execution *execution);

struct execution *execution_new(struct worker *worker, struct claim *claim)
{
    struct execution *execution = mem_zeroed(sizeof *execution);

    *execution = (struct execution){.worker = worker, .claim = *claim, .usage = {-1, -1, -1, -1}, .layer.fd = -1};
    *claim = (struct claim){0};
    execution->image = image_hold(worker->host.image);
    uv_timer_init(worker->loop, &execution->deadline);
    execution->deadline.data = execution;
    TAILQ_INSERT_TAIL(&worker->executions, execution, link);
    return execution;
}

void execution_forget_job(struct execution *execution)
{
    job_free(&execution->job);
    buf_free(&execution->claim.job);
    buf_free(&execution->claim.ticket);
    buf_free(&execution->claim.salt);
}

static void on_retry(uv_timer_t *timer)
{
    acquire(timer->data);
}

void execution_end_building(struct execution *execution)
{
    struct execution *other;

    if (!execution->building)
        return;
    execution->building = false;
    TAILQ_FOREACH (other, &execution->worker->executions, link)
        if (other->phase == WAITING)
            uv_timer_start(&other->deadline, on_retry, 0, 0);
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
    /* Where the kernel's peak is still the compiler's, or there is none, the program's own largest size stands in. */
    if (peak > execution->peak_before_bytes)
        execution->usage.peak_memory_bytes = peak;
    else if (execution->has_exit)
        execution->usage.peak_memory_bytes = (int64_t)execution->exit.max_rss_kb * 1024;
}

static void note_delay(struct execution *execution)
{
    int64_t long_ago_us = clock_us() - HELD_UP_US;

    if ((execution->phase == COMPILING || execution->phase == RUNNING) && execution->ending == UNDECIDED &&
        (execution->sampled_at_us < long_ago_us || (execution->paused_at_us && execution->paused_at_us < long_ago_us)))
        execution->held_up = true;
}

static void decide(struct execution *execution, enum ending ending, const char *detail)
{
    if (execution->ending != UNDECIDED)
        return;
    note_delay(execution);
    execution->ending = ending;
    execution->ended_in = execution->phase;
    execution->detail = detail ? mem_string(detail) : NULL;
    if (execution->container)
        execution_measure(execution);
}

void execution_conclude(struct execution *execution, enum ending ending, const char *detail)
{
    bool collected = ending == EXITED && execution->ending == UNDECIDED;

    decide(execution, ending, detail);
    /* Whatever else was seen, the kernel's count decides. */
    if (execution->phase > STARTING && execution->ending != CANCELLED &&
        cgroup_oom_kills(container_cgroup(execution->container)) > 0)
        execution->ending =
            cgroup_reached_limit(container_cgroup(execution->container)) ? OUT_OF_MEMORY : WORKER_OUT_OF_MEMORY;
    if (execution->ending == OUR_FAILURE)
        log_attempt(execution->claim.run_id, execution->claim.attempt_id, "giving up: %s", execution->detail);
    if (execution->ending != EXITED)
        changes_free(&execution->changes);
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
    execution_forget_job(execution);
    execution_end_building(execution);
    store_now(execution->worker->store);
    worker_changed(execution->worker);
}

static void on_last_words(uv_timer_t *timer)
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
    decide(execution, ending, detail);
    container_hang_up(execution->container);
    container_pause(execution->container, false);
    uv_timer_start(&execution->deadline, on_last_words, LAST_WORDS_MS, 0);
}

static bool is_being_built(const struct execution *execution)
{
    const struct execution *other;

    TAILQ_FOREACH (other, &execution->worker->executions, link)
        if (other->building && memcmp(&other->build_key, &execution->build_key, sizeof other->build_key) == 0)
            return true;
    return false;
}

/* Waiting for packages takes no core. */
static bool has_packages(struct execution *execution)
{
    struct error err;
    int got = 1;

    if (execution->job.packages.count > 0 && !execution->layer.installed)
        got = layers_get(execution->worker->layers, execution->image, execution->language, &execution->job.packages,
                         &execution->layer, &err);
    if (got < 0) {
        bool ours = err.number == ENOSPC || err.number == EDQUOT || err.number == EIO;

        if (ours)
            execution->worker->resting_until_ms = clock_ms() + REST_MS;
        error_wrap(&err, "its packages could not be installed");
        execution_conclude(execution, ours ? OUR_FAILURE : REFUSED, err.message);
    }
    execution->idle = got == 0;
    return got > 0;
}

static struct container *start_cold(struct execution *execution, struct error *err)
{
    struct container_spec spec = {.image = execution->image, .limits = execution->limits};

    if (execution->layer.installed) {
        spec.layer_key = execution->layer.key;
        spec.layer_mount = json_string(json_get(execution->language, "packages"), "mount");
    }
    return container_start(&execution->worker->host, &spec, err);
}

/* Gets what the execution needs, or leaves it WAITING to try again. */
static void acquire(struct execution *execution)
{
    struct worker *worker = execution->worker;
    struct error err;

    if (execution->phase != WAITING || !has_packages(execution))
        return;
    if (!capacity_admits(worker, execution))
        return;
    if (plan_compiles(execution->language, &execution->job)) {
        const struct build *build = builds_find(&worker->builds, &execution->build_key);

        if (!build && is_being_built(execution))
            return;
        execution->building = !build;
        if (build) {
            buf_add(&execution->binary, buf_span(&build->binary));
            buf_add(&execution->warnings, buf_span(&build->warnings));
        }
    }
    if (!execution->layer.installed)
        execution->container = pool_take(worker->pool, execution->language, &execution->limits);
    *(execution->container && container_is_ready(execution->container) ? &worker->pool_hits : &worker->pool_misses) +=
        1;
    execution->warm = execution->container && plan_matches_warm(execution->language, &execution->job);
    if (!execution->container)
        execution->container = start_cold(execution, &err);
    if (!execution->container) {
        execution_conclude(execution, OUR_FAILURE, err.message);
        return;
    }
    execution->phase = STARTING;
    stages_begin(execution);
}

void execution_begin(struct execution *execution)
{
    struct worker *worker = execution->worker;
    struct job *job = &execution->job;
    struct error err;

    if (ticket_verify(&worker->keys, &execution->claim, &execution->ticket, &err) < 0 ||
        job_parse(buf_span(&execution->claim.job), job, &err) < 0) {
        log_attempt(execution->claim.run_id, execution->claim.attempt_id, "refusing: %s", err.message);
        execution_conclude(execution, REFUSED, err.message);
        return;
    }
    if (execution->ticket.needs_gvisor && !worker->host.gvisor) {
        execution_conclude(execution, REFUSED, "its ticket requires gVisor, which this worker does not have");
        return;
    }
    execution->language = json_get(execution->image->languages, job->language);
    if (plan_check(execution->language, job, &err) < 0) {
        execution_conclude(execution, OUR_FAILURE, err.message);
        return;
    }
    execution->limits = limits_under(execution->ticket.limits, &worker->config->ceilings);
    execution->given_files = job->file_count;
    execution->grade.check_tests = strcmp(job->mode, "test") == 0;
    execution->grade.check_output = job->expected_stdout.data != NULL;
    buf_add(&execution->grade.expected, job->expected_stdout);
    if (plan_compiles(execution->language, job))
        execution->build_key = builds_key(execution->image->digest, execution->ticket.principal_id, job);
    execution->phase = WAITING;
    acquire(execution);
}

void execution_sample(struct execution *execution)
{
    int64_t now_us = clock_us(), elapsed_us = now_us - execution->sampled_at_us, cpu_us;

    note_delay(execution);
    if (execution->phase == WAITING)
        acquire(execution);
    if ((execution->phase != COMPILING && execution->phase != RUNNING) ||
        elapsed_us < (execution->idle ? IDLE_SAMPLE_US : BUSY_SAMPLE_US))
        return;
    cpu_us = cgroup_cpu_us(container_cgroup(execution->container));
    execution->idle = (cpu_us - execution->sampled_cpu_us) * 20 < elapsed_us;
    execution->sampled_at_us = now_us;
    execution->sampled_cpu_us = cpu_us;
    execution->sampled_memory_mb = (cgroup_memory_bytes(container_cgroup(execution->container)) >> 20) + 1;
    /* A parent may wait for ever on a child that the kernel killed. */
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

    execution_forget_job(execution);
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
    uv_timer_stop(&execution->deadline);
    execution_end_building(execution);
    if (execution->in_batch)
        return; /* the store drops it again when the batch is answered */
    TAILQ_REMOVE(&execution->worker->executions, execution, link);
    worker_changed(execution->worker);
    uv_close((uv_handle_t *)&execution->deadline, free_execution);
}
