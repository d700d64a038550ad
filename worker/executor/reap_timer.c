#include "executor/reap_timer.h"

#include "common/log.h"
#include "executor/engine/reaper.h"

#define EVERY_MS 30000

static void reap(uv_work_t *work)
{
    const struct reap_timer *reap_timer = work->data;
    AUTO_JSON *removed = cJSON_CreateArray();
    const cJSON *item;
    struct error err;

    if (reaper_run(reap_timer->host->config, removed, &err) < 0)
        log_error(&err);
    cJSON_ArrayForEach (item, removed)
        log_info("removed the %s %s: %s", json_string(item, "kind"), json_string(item, "name"),
                 json_string(item, "why"));
}

static void after_reap(uv_work_t *work, int status)
{
    ((struct reap_timer *)work->data)->idle = true;
}

static void on_timer(uv_timer_t *timer)
{
    struct reap_timer *reap_timer = timer->data;

    if (!reap_timer->idle)
        return;
    reap_timer->idle = false;
    uv_queue_work(timer->loop, &reap_timer->work, reap, after_reap);
}

void reap_timer_open(struct reap_timer *reap_timer, struct host *host)
{
    *reap_timer = (struct reap_timer){.host = host, .idle = true};
    uv_timer_init(host->loop, &reap_timer->timer);
    reap_timer->timer.data = reap_timer->work.data = reap_timer;
    uv_timer_start(&reap_timer->timer, on_timer, 0, EVERY_MS);
}

void reap_timer_close(struct reap_timer *reap_timer)
{
    uv_close((uv_handle_t *)&reap_timer->timer, NULL);
    while (!reap_timer->idle)
        uv_run(reap_timer->host->loop, UV_RUN_ONCE);
}
