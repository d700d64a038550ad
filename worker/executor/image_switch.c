#include "executor/image_switch.h"

#include "common/log.h"

#define CHECK_MS 2000
#define RETRY_MS 30000

static void check_image(uv_timer_t *timer);

static void reject_candidate(struct image_switch *change, struct error err)
{
    error_wrap(&err, "keeping the image %s, since the new one will not do", change->workload->host->image->digest);
    log_error(&err);
    image_release(&change->candidate);
    uv_timer_start(&change->timer, check_image, RETRY_MS, CHECK_MS);
}

static void on_tested(void *owner, const cJSON *findings, const struct error *err)
{
    struct image_switch *change = owner;

    change->self_test = NULL;
    if (err)
        reject_candidate(change, *err);
    registration_report_breach(change->registration, findings);
    change->workload->events->changed(change->workload->owner);
}

static void on_image(void *owner, const struct launch_reply *reply, const int *fds, const struct error *refusal)
{
    struct image_switch *change = owner;
    struct host *host = change->workload->host;
    struct error err = refusal ? *refusal : (struct error){0};

    change->is_asking = false;
    if (uv_is_closing((uv_handle_t *)&change->timer) || (!refusal && reply->image == host->image->number))
        return;
    change->candidate = refusal ? NULL : image_mounted(host->launcher, host->scratch, reply->image, &err);
    if (change->candidate)
        change->self_test = self_test_start(host, change->candidate, change->registration->decoys, on_tested, change);
    else
        reject_candidate(change, err);
}

/* This is also how an idle worker finds out that its launcher is frozen. */
static void check_image(uv_timer_t *timer)
{
    struct image_switch *change = timer->data;
    struct host *host = change->workload->host;

    if (change->is_asking || change->candidate || change->workload->draining || change->workload->quarantined)
        return;
    change->is_asking = true;
    launcher_send(host->launcher, &(struct launch_request){.kind = LAUNCH_OPEN_IMAGE, .image = host->image->number},
                  on_image, change);
}

void image_switch_open(struct image_switch *change, struct workload *workload, const struct registration *registration)
{
    *change = (struct image_switch){.workload = workload, .registration = registration};
    uv_timer_init(workload->host->loop, &change->timer);
    change->timer.data = change;
    uv_timer_start(&change->timer, check_image, CHECK_MS, CHECK_MS);
}

const struct image *image_switch_pending(const struct image_switch *change)
{
    return change->self_test ? NULL : change->candidate;
}

void image_switch_complete(struct image_switch *change)
{
    image_release(&change->workload->host->image);
    change->workload->host->image = change->candidate;
    change->candidate = NULL;
    pool_renew(change->workload->pool);
    log_info("now using the image %s", change->workload->host->image->digest);
}

void image_switch_close(struct image_switch *change)
{
    if (change->self_test)
        self_test_cancel(change->self_test);
    image_release(&change->candidate);
    uv_close((uv_handle_t *)&change->timer, NULL);
}
