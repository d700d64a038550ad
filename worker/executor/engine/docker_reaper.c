#include "executor/engine/docker_reaper.h"

#include "common/log.h"
#include "executor/engine/docker.h"

#define EVERY_MS 30000

static void reap(uv_work_t *work)
{
    const struct docker_reaper *reaper = work->data;
    AUTO_JSON *removed = cJSON_CreateArray();
    const cJSON *item;
    struct error err;

    if (docker_reap(reaper->host->config, removed, &err) < 0)
        log_error(&err);
    cJSON_ArrayForEach (item, removed)
        log_info("removed the %s %s: %s", json_string(item, "kind"), json_string(item, "name"),
                 json_string(item, "why"));
}

static void after_reap(uv_work_t *work, int status)
{
    ((struct docker_reaper *)work->data)->idle = true;
}

static void on_timer(uv_timer_t *timer)
{
    struct docker_reaper *reaper = timer->data;

    if (!reaper->idle)
        return;
    reaper->idle = false;
    uv_queue_work(timer->loop, &reaper->work, reap, after_reap);
}

void docker_reaper_open(struct docker_reaper *reaper, struct host *host)
{
    *reaper = (struct docker_reaper){.host = host, .idle = true};
    uv_timer_init(host->loop, &reaper->timer);
    reaper->timer.data = reaper->work.data = reaper;
    if (host->kind == RUNTIME_DOCKER)
        uv_timer_start(&reaper->timer, on_timer, 0, EVERY_MS);
}

void docker_reaper_close(struct docker_reaper *reaper)
{
    uv_close((uv_handle_t *)&reaper->timer, NULL);
    while (!reaper->idle)
        uv_run(reaper->host->loop, UV_RUN_ONCE);
}
