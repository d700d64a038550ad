#include "executor/succession.h"

#include "common/log.h"
#include "executor/canary/trial.h"
#include "executor/enrolment.h"

#define LOOK_MS 2000
#define RETRY_MS 30000

static void look(uv_timer_t *timer);

static void refuse(struct worker *worker, struct error err)
{
    error_wrap(&err, "keeping the image %s, since the new one will not do", worker->host.image->digest);
    log_error(&err);
    image_release(&worker->succession.candidate);
    uv_timer_start(&worker->succession.timer, look, RETRY_MS, LOOK_MS);
}

static void on_tried(void *owner, const cJSON *findings, const struct error *err)
{
    struct worker *worker = owner;

    worker->succession.trial = NULL;
    if (err)
        refuse(worker, *err);
    enrolment_report_breach(worker, findings);
    worker_changed(worker);
}

static void look(uv_timer_t *timer)
{
    struct worker *worker = timer->data;
    struct succession *succession = &worker->succession;
    struct error err;

    if (succession->candidate || worker->draining || worker->quarantined ||
        !image_is_replaced(worker->host.image, worker->config))
        return;
    succession->candidate = image_mount(worker->config, worker->host.scratch, worker->host.gvisor, &err);
    if (succession->candidate)
        succession->trial = trial_start(&worker->host, succession->candidate, &worker->decoys, on_tried, worker);
    else
        refuse(worker, err);
}

void succession_open(struct worker *worker)
{
    uv_timer_init(worker->loop, &worker->succession.timer);
    worker->succession.timer.data = worker;
    uv_timer_start(&worker->succession.timer, look, LOOK_MS, LOOK_MS);
}

const struct image *succession_heir(const struct worker *worker)
{
    return worker->succession.trial ? NULL : worker->succession.candidate;
}

void succession_complete(struct worker *worker)
{
    image_release(&worker->host.image);
    worker->host.image = worker->succession.candidate;
    worker->succession.candidate = NULL;
    pool_renew(worker->pool);
    log_info("now using the image %s", worker->host.image->digest);
}

void succession_close(struct worker *worker)
{
    if (worker->succession.trial)
        trial_cancel(worker->succession.trial);
    image_release(&worker->succession.candidate);
    uv_close((uv_handle_t *)&worker->succession.timer, NULL);
}
