#include "executor/sessions/session.h"

#include "common/clock.h"
#include "executor/engine/counters.h"
#include "executor/outcome.h"
#include "executor/plan.h"
#include "executor/staging.h"

#include <stdlib.h>
#include <string.h>

/* Changing a limit takes a call to the launcher, which cells that follow each other closely are spared. */
#define SLOW_AFTER_MS 500
#define SAMPLE_MS 2500
#define RENEW_MS 15000

static void on_slowing(uv_timer_t *timer)
{
    const struct execution *execution = ((struct session *)timer)->execution;
    const struct limits *limits = &execution->limits;
    int64_t millicores = MIN(limits->cpu_millicores, execution->ticket.session.idle_millicores);

    sandbox_send_under(execution->sandbox, (struct cgroup_limits){limits->memory_mb, millicores, limits->processes},
                       false, &(struct buf){0});
    sandbox_lower_oom_score(execution->sandbox, OOM_SCORE_RUNS_ONCE);
}

static void renew(struct session *session)
{
    session->renewed_at_ms = clock_ms();
    sandbox_expire_in(session->execution->sandbox, session->execution->lease_ms + RENEW_MS,
                      session->execution->claim.run_id);
}

static void sample(struct session *session)
{
    session->sampled_at_ms = clock_ms();
    session->execution->idle_memory_mb = (cgroup_memory_bytes(sandbox_cgroup(session->execution->sandbox)) >> 20) + 1;
}

void session_add_output(struct session *session, enum stream stream, struct span bytes)
{
    struct execution *execution = session->execution;

    if (output_add(&execution->output, stream, bytes, (size_t)execution->limits.output_bytes))
        execution_request_store(execution, false);
    else
        session_end(execution, OUTPUT_LIMIT, NULL);
}

static void on_frame(void *owner, struct frame frame)
{
    struct session *session = owner;

    if (frame.type == FRAME_STDOUT || frame.type == FRAME_STDERR)
        session_add_output(session, frame.type == FRAME_STDOUT ? STDOUT : STDERR, frame.payload);
    else
        session_end(session->execution, CONTAINER_FAILED, "the runner broke the protocol");
}

static void on_ended(void *owner, const struct error *why, bool is_ours)
{
    struct execution *execution = ((struct session *)owner)->execution;
    const struct cgroup *cgroup = sandbox_cgroup(execution->sandbox);

    if (is_ours)
        session_end(execution, OUR_FAILURE, why->message);
    else if (cgroup_oom_kills(cgroup) > 0)
        session_end(execution, cgroup_reached_limit(cgroup) ? OUT_OF_MEMORY : WORKER_OUT_OF_MEMORY, NULL);
    else
        session_end(execution, CONTAINER_FAILED, why->message);
}

void session_lend(struct session *session, struct execution *cell)
{
    uv_timer_stop(&session->slowing);
    session->cell = cell;
    session->execution->is_lent = true;
}

void session_take_back(struct session *session)
{
    static const struct sandbox_events events = {.frame = on_frame, .ended = on_ended};

    session->cell = NULL;
    session->execution->is_lent = false;
    session->idle_since_ms = clock_ms();
    sandbox_listen(session->execution->sandbox, &events, session);
    uv_timer_start(&session->slowing, on_slowing, SLOW_AFTER_MS, 0);
    renew(session);
    sample(session);
}

void session_end(struct execution *execution, enum ending ending, const char *detail)
{
    struct session *session = execution->driver_state;

    if (session && sandbox_is_ready(execution->sandbox)) {
        int64_t cpu_us = cgroup_cpu_us(sandbox_cgroup(execution->sandbox));

        execution->usage.wall_ms = clock_ms() - session->opened_at_ms;
        execution->usage.cpu_ms = cpu_us < 0 ? -1 : cpu_us / 1000;
        execution->usage.peak_memory_bytes = cgroup_peak_bytes(sandbox_cgroup(execution->sandbox));
    }
    execution_conclude(execution, ending, detail);
}

static void cancel(struct execution *execution)
{
    session_end(execution, CANCELLED, NULL);
}

static void free_session(uv_handle_t *handle)
{
    struct session *session = (struct session *)handle;

    for (size_t i = 0; i < session->added_count; i++)
        layer_set_release(&session->added_layers[i]);
    free(session->added_layers);
    buf_free(&session->env);
    free(session);
}

void session_end_cell(const struct execution *session, struct execution *cell)
{
    AUTO_BUF why = {0};

    if (session && session->ending != UNDECIDED && session->ending != OUR_FAILURE)
        outcome_explain(session,
                        (struct end){.ending = session->ending, .detail = session->detail, .subject = "session"}, &why);
    execution_conclude(cell, SESSION_ENDED, why.data);
}

/* The cell of a session that is dropped is reported as lost. */
static void close_session(struct execution *execution)
{
    struct session *session = execution->driver_state;

    if (session->cell && execution->phase == ENDED)
        session_end_cell(execution, session->cell);
    else if (session->cell)
        execution_conclude(session->cell, OUR_FAILURE, "its worker gave up its session");
    execution->driver_state = NULL;
    uv_close((uv_handle_t *)&session->slowing, free_session);
}

static void on_opening_output(void *owner, enum stream stream, struct span bytes)
{
    session_add_output(owner, stream, bytes);
}

static bool on_opening_product(void *owner, struct frame frame)
{
    return false;
}

static void on_opened(void *owner)
{
    struct session *session = owner;
    struct execution *execution = session->execution;

    if (execution->stage->ending != EXITED) {
        session_end(execution, execution->stage->ending, execution->stage->detail);
        return;
    }
    stage_close(&execution->stage);
    session_take_back(session);
    execution->workload->events->changed(execution->workload->owner);
}

/* It opens with an empty cell, whose stage applies the limits and says whether the files fit. */
void session_start(struct execution *execution)
{
    static const struct driver driver = {.close = close_session, .cancel = cancel};
    static const struct stage_events events = {on_opening_output, on_opening_product, on_opened};
    struct session *session = mem_zeroed(sizeof *session);
    struct stage_request request = staging_program(execution, &execution->limits, &execution->job);
    AUTO_BUF frames = {0};

    *session =
        (struct session){.execution = execution, .interpreters = {execution->language}, .opened_at_ms = clock_ms()};
    uv_timer_init(execution->workload->host->loop, &session->slowing);
    buf_add(&session->env, execution->job.env);
    execution->sandbox = staging_take_for_session(execution, &frames);
    plan_open(&frames, &execution->limits);
    execution_free_job(execution);
    execution->driver = &driver;
    execution->driver_state = session;
    execution->phase = RUNNING;
    execution->must_report_packages = layer_set_any(&execution->layers);
    if (execution->must_report_packages)
        execution_request_store(execution, true);
    request.in_session = true;
    request.timeout_ms = STAGE_HANDLING_MS;
    execution->stage = stage_start(execution->sandbox, request, &frames, &events, session);
}

struct execution *session_find(const struct workload *workload, const char *session_id)
{
    struct execution *execution;

    TAILQ_FOREACH (execution, &workload->executions, link)
        if (strcmp(execution->claim.run_id, session_id) == 0)
            break;
    return execution;
}

struct session *session_if_idle(const struct execution *execution)
{
    return execution_is_idle_session(execution) ? execution->driver_state : NULL;
}

void session_tend(struct execution *execution, bool is_awaited)
{
    const struct session_limits *limits = &execution->ticket.session;
    struct session *session = execution->is_session ? execution->driver_state : NULL;
    int64_t now_ms = clock_ms();

    if (!session)
        return;
    if (is_awaited || !session_if_idle(execution))
        session->idle_since_ms = now_ms;
    if (now_ms - session->opened_at_ms >= limits->life_ms)
        session_end(execution, OPEN_TOO_LONG, NULL);
    else if (now_ms - session->idle_since_ms >= limits->idle_ms)
        session_end(execution, IDLE_TOO_LONG, NULL);
    if (!session_if_idle(execution))
        return;
    if (now_ms - session->renewed_at_ms >= RENEW_MS)
        renew(session);
    if (now_ms - session->sampled_at_ms < SAMPLE_MS)
        return;
    sample(session);
    if (stage_sockets_overflowed(execution->sandbox, execution->limits.memory_mb))
        session_end(execution, OUT_OF_MEMORY, NULL);
}
