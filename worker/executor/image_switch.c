#include "executor/image_switch.h"

#include "common/log.h"
#include "executor/canary/self_test.h"
#include "executor/registration.h"

#define LOOK_MS 2000
#define RETRY_MS 30000

static void look(uv_timer_t *timer);

static void refuse(struct worker *worker, struct error err)
{
    error_wrap(&err, "keeping the image %s, since the new one will not do", worker->host.image->digest);
    log_error(&err);
    image_release(&worker->image_switch.candidate);
    uv_timer_start(&worker->image_switch.timer, look, RETRY_MS, LOOK_MS);
}

static void on_tried(void *owner, const cJSON *findings, const struct error *err)
{
    struct worker *worker = owner;

    worker->image_switch.self_test = NULL;
    if (err)
        refuse(worker, *err);
    registration_report_breach(worker, findings);
    worker_changed(worker);
}

static void look(uv_timer_t *timer)
{
    struct worker *worker = timer->data;
    struct image_switch *image_switch = &worker->image_switch;
    struct error err;

    if (image_switch->candidate || worker->draining || worker->quarantined ||
        !image_is_replaced(worker->host.image, worker->config))
        return;
    image_switch->candidate = image_mount(worker->config, worker->host.scratch, worker->host.gvisor, &err);
    if (image_switch->candidate)
        image_switch->self_test =
            self_test_start(&worker->host, image_switch->candidate, &worker->decoys, on_tried, worker);
    else
        refuse(worker, err);
}

void image_switch_open(struct worker *worker)
{
    uv_timer_init(worker->loop, &worker->image_switch.timer);
    worker->image_switch.timer.data = worker;
    uv_timer_start(&worker->image_switch.timer, look, LOOK_MS, LOOK_MS);
}

const struct image *image_switch_pending(const struct worker *worker)
{
    return worker->image_switch.self_test ? NULL : worker->image_switch.candidate;
}

void image_switch_complete(struct worker *worker)
{
    image_release(&worker->host.image);
    worker->host.image = worker->image_switch.candidate;
    worker->image_switch.candidate = NULL;
    pool_renew(worker->pool);
    log_info("now using the image %s", worker->host.image->digest);
}

void image_switch_close(struct worker *worker)
{
    if (worker->image_switch.self_test)
        self_test_cancel(worker->image_switch.self_test);
    image_release(&worker->image_switch.candidate);
    uv_close((uv_handle_t *)&worker->image_switch.timer, NULL);
}
