#include "executor/worker.h"

#include "common/db/migrate.h"
#include "common/health.h"
#include "common/log.h"
#include "executor/canary/self_test.h"
#include "executor/engine/host_setup.h"
#include "executor/registration.h"

#define SAMPLE_MS 50

static void on_sample(uv_timer_t *timer)
{
    struct worker *worker = timer->data;
    struct execution *execution;

    TAILQ_FOREACH (execution, &worker->executions, link)
        execution_sample(execution);
    queue_advance(worker->queue);
}

static void after_events(uv_idle_t *handle)
{
    struct worker *worker = handle->data;
    struct execution *execution;

    uv_idle_stop(handle);
    /* A core that has come free goes to what is already here before it goes to a new claim. */
    TAILQ_FOREACH (execution, &worker->executions, link)
        if (execution->phase == WAITING)
            execution_sample(execution);
    if (TAILQ_EMPTY(&worker->executions)) {
        uv_timer_stop(&worker->sampler);
        if (worker->draining)
            uv_stop(worker->loop);
    } else if (!uv_is_active((uv_handle_t *)&worker->sampler)) {
        uv_timer_start(&worker->sampler, on_sample, SAMPLE_MS, SAMPLE_MS);
    }
    queue_advance(worker->queue);
}

void worker_changed(struct worker *worker)
{
    uv_idle_start(&worker->after_events, after_events);
}

void worker_drain(struct worker *worker, const char *remark)
{
    if (!worker->draining)
        log_info("draining: running executions will finish; %s", remark);
    worker->draining = true;
    worker_changed(worker);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct worker *worker = handle->data;

    if (worker->signalled) {
        log_info("stopping: running executions go back to the queue");
        uv_stop(worker->loop);
    }
    worker->signalled = true;
    worker_drain(worker, "signal again to stop now");
}

static void on_health_check(uv_poll_t *handle, int status, int events)
{
    const struct worker *worker = handle->data;

    health_answer(worker->quarantined ? "the canary found a breach, so it takes no work until it is restarted"
                  : worker->draining  ? "it is draining"
                  : !queue_holds_lease(worker->queue) ? "it cannot renew its lease in the database"
                                                      : NULL);
}

static void serve(struct worker *worker)
{
    AUTO_FREE char *name = mem_printf("worker %s", worker->host.worker_id);
    AUTO_FREE char *detail = mem_printf("%s, image %s", worker->host.description, worker->host.image->digest);
    int health = health_ready(name, detail);
    bool watched = health >= 0 && uv_poll_init(worker->loop, &worker->health, health) == 0;

    worker->health.data = worker;
    if (watched)
        uv_poll_start(&worker->health, UV_READABLE, on_health_check);
    uv_run(worker->loop, UV_RUN_DEFAULT);
    if (watched)
        uv_close((uv_handle_t *)&worker->health, NULL);
}

static void start(struct worker *worker, int64_t lease_ms)
{
    const int signals[COUNT(worker->signals)] = {SIGTERM, SIGINT};

    TAILQ_INIT(&worker->executions);
    builds_init(&worker->builds, (size_t)worker->config->build_cache_mb << 20);
    uv_timer_init(worker->loop, &worker->sampler);
    uv_idle_init(worker->loop, &worker->after_events);
    worker->sampler.data = worker->after_events.data = worker;
    for (size_t i = 0; i < COUNT(signals); i++) {
        uv_signal_init(worker->loop, &worker->signals[i]);
        worker->signals[i].data = worker;
        uv_signal_start(&worker->signals[i], on_signal, signals[i]);
    }
    worker->pool = pool_open(&worker->host);
    worker->store = store_open(worker);
    worker->queue = queue_open(worker, lease_ms);
    image_switch_open(worker);
    reap_timer_open(&worker->reap_timer, &worker->host);
}

static void stop(struct worker *worker)
{
    queue_close(worker->queue);
    store_close(worker->store);
    while (!TAILQ_EMPTY(&worker->executions))
        execution_drop(TAILQ_FIRST(&worker->executions));
    image_switch_close(worker);
    pool_close(worker->pool);
    layers_close(worker->layers);
    uv_close((uv_handle_t *)&worker->sampler, NULL);
    uv_close((uv_handle_t *)&worker->after_events, NULL);
    for (size_t i = 0; i < COUNT(worker->signals); i++) {
        int number = worker->signals[i].signum;

        uv_close((uv_handle_t *)&worker->signals[i], NULL);
        signal(number, SIG_IGN); /* cleaning up is not to be interrupted */
    }
    builds_free(&worker->builds);
    ticket_keys_free(&worker->keys);
    reap_timer_close(&worker->reap_timer);
}

static int prepare(struct worker *worker, int64_t *lease_ms, struct error *err)
{
    AUTO_JSON *findings = NULL;

    if (host_open(&worker->host, worker->config, worker->loop, err) < 0 ||
        decoys_open(&worker->decoys, &worker->host, err) < 0)
        return -1;
    if (self_test_run(&worker->host, &worker->decoys, &findings, err) < 0) {
        registration_report_breach(worker, findings);
        return -1;
    }
    worker->layers = layers_open(&worker->host, err);
    if (!worker->layers)
        return -1;
    if (registration_create(worker, lease_ms, err) == 0)
        return 0;
    layers_close(worker->layers);
    return -1;
}

int worker_run(const struct config *config, const char *database_url, struct error *err)
{
    struct config settled = *config;
    struct worker worker = {
        .config = &settled, .database_url = database_url, .loop = uv_default_loop(), .decoys.listener = -1};
    int64_t lease_ms = 0;
    bool prepared;

    log_identify("worker", worker.host.worker_id);
    if (capacity_settle(&settled, err) < 0)
        return error_wrap(err, "could not start worker");
    prepared = prepare(&worker, &lease_ms, err) == 0;
    if (prepared) {
        start(&worker, lease_ms);
        serve(&worker);
        stop(&worker);
    }
    decoys_close(&worker.decoys);
    host_close(&worker.host);
    if (!prepared)
        return error_wrap(err, "could not start worker");
    registration_sign_off(&worker);
    log_info("stopped");
    return worker.foreign_schema ? migrate_compare(worker.foreign_schema, err) : 0;
}
