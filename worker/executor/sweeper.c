#include "executor/sweeper.h"

#include "common/log.h"
#include "executor/engine/reaper.h"

#define EVERY_MS 30000

static void sweep(uv_work_t *work)
{
    const struct sweeper *sweeper = work->data;
    AUTO_JSON *removed = cJSON_CreateArray();
    const cJSON *item;
    struct error err;

    if (reaper_run(sweeper->host->config, removed, &err) < 0)
        log_error(&err);
    cJSON_ArrayForEach (item, removed)
        log_info("removed the %s %s: %s", json_string(item, "kind"), json_string(item, "name"),
                 json_string(item, "why"));
}

static void after_sweep(uv_work_t *work, int status)
{
    ((struct sweeper *)work->data)->resting = true;
}

static void on_timer(uv_timer_t *timer)
{
    struct sweeper *sweeper = timer->data;

    if (!sweeper->resting)
        return;
    sweeper->resting = false;
    uv_queue_work(timer->loop, &sweeper->work, sweep, after_sweep);
}

void sweeper_open(struct sweeper *sweeper, struct host *host)
{
    *sweeper = (struct sweeper){.host = host, .resting = true};
    uv_timer_init(host->loop, &sweeper->timer);
    sweeper->timer.data = sweeper->work.data = sweeper;
    uv_timer_start(&sweeper->timer, on_timer, 0, EVERY_MS);
}

void sweeper_close(struct sweeper *sweeper)
{
    uv_close((uv_handle_t *)&sweeper->timer, NULL);
    host_run_until(sweeper->host, &sweeper->resting);
}
