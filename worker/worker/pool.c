#include "worker/pool.h"

#include "base/log.h"
#include "worker/plan.h"

#include <stdlib.h>
#include <sys/queue.h>

/* Starting a container takes a core for longer than a short program runs, so it waits for one to end. */
#define REFILL_AFTER_TAKE_MS 30
#define REFILL_AFTER_RESULT_MS 3
#define REFILL_AFTER_FAILURE_MS 2000
/* A spare is replaced when it is this old, so that every container has a deadline. */
#define SPARE_LIFE_MS 3600000

struct spare {
    TAILQ_ENTRY(spare) link;
    struct pool *pool;
    const cJSON *language;
    struct container *container;
};

struct pool {
    uv_timer_t refill, renewal;
    struct host *host;
    struct limits limits;
    TAILQ_HEAD(, spare) spares; /* oldest first */
};

static void refill(uv_timer_t *timer);

static struct container *remove_spare(struct spare *spare)
{
    struct container *container = spare->container;

    TAILQ_REMOVE(&spare->pool->spares, spare, link);
    free(spare);
    return container;
}

static void refill_within(struct pool *pool, uint64_t delay_ms)
{
    if (!uv_is_active((uv_handle_t *)&pool->refill) || uv_timer_get_due_in(&pool->refill) > delay_ms)
        uv_timer_start(&pool->refill, refill, delay_ms, 0);
}

static void on_ended(void *owner, const struct error *why)
{
    struct spare *spare = owner;

    log_error(why);
    refill_within(spare->pool, REFILL_AFTER_FAILURE_MS);
    container_destroy(remove_spare(spare));
}

static void on_ready(void *owner)
{
    container_expire_in(((struct spare *)owner)->container, SPARE_LIFE_MS);
}

static int add_spare(struct pool *pool, const cJSON *language, struct error *err)
{
    static const struct container_events events = {.ready = on_ready, .ended = on_ended};
    struct container *container;
    AUTO_BUF opening = {0};
    struct spare *spare;

    plan_warm(&opening, language, &pool->limits);
    container = container_start(
        pool->host,
        &(struct container_spec){.image = pool->host->image, .limits = pool->limits, .opening = buf_span(&opening)},
        err);
    if (!container)
        return -1;
    spare = mem_zeroed(sizeof *spare);
    *spare = (struct spare){.pool = pool, .language = language, .container = container};
    TAILQ_INSERT_TAIL(&pool->spares, spare, link);
    container_listen(container, &events, spare);
    return 0;
}

static void refill(uv_timer_t *timer)
{
    struct pool *pool = timer->data;
    const cJSON *language;
    struct error err;

    cJSON_ArrayForEach (language, pool->host->image->languages) {
        int64_t wanted = pool->host->config->pool_size;
        const struct spare *spare;

        TAILQ_FOREACH (spare, &pool->spares, link)
            wanted -= spare->language == language;
        for (; wanted > 0; wanted--)
            if (add_spare(pool, language, &err) < 0) {
                log_error(&err);
                refill_within(pool, REFILL_AFTER_FAILURE_MS);
                return;
            }
    }
}

static void empty(struct pool *pool)
{
    for (struct spare *spare = TAILQ_FIRST(&pool->spares), *next; spare; spare = next) {
        next = TAILQ_NEXT(spare, link);
        container_destroy(remove_spare(spare));
    }
}

void pool_renew(struct pool *pool)
{
    empty(pool);
    refill_within(pool, 0);
}

static void on_renewal(uv_timer_t *timer)
{
    pool_renew(timer->data);
}

struct pool *pool_open(struct host *host)
{
    struct pool *pool = mem_zeroed(sizeof *pool);

    pool->host = host;
    pool->limits = limits_under(limits_standard(), &host->config->ceilings);
    TAILQ_INIT(&pool->spares);
    uv_timer_init(host->loop, &pool->refill);
    uv_timer_init(host->loop, &pool->renewal);
    pool->refill.data = pool->renewal.data = pool;
    uv_timer_start(&pool->renewal, on_renewal, SPARE_LIFE_MS, SPARE_LIFE_MS);
    refill_within(pool, 0);
    return pool;
}

struct container *pool_take(struct pool *pool, const cJSON *language, const struct limits *limits)
{
    struct spare *spare;

    if (limits->workspace_mb != pool->limits.workspace_mb || limits->tmp_mb != pool->limits.tmp_mb ||
        limits->file_mb != pool->limits.file_mb || limits->open_files != pool->limits.open_files ||
        (pool->host->gvisor && limits->processes != pool->limits.processes))
        return NULL;
    TAILQ_FOREACH (spare, &pool->spares, link)
        if (spare->language == language) {
            refill_within(pool, container_is_ready(spare->container) ? REFILL_AFTER_TAKE_MS : 0);
            return remove_spare(spare);
        }
    return NULL;
}

void pool_refill_soon(struct pool *pool)
{
    refill_within(pool, REFILL_AFTER_RESULT_MS);
}

static void free_pool(uv_handle_t *handle)
{
    free(handle->data);
}

void pool_close(struct pool *pool)
{
    empty(pool);
    /* Handles finish closing in the reverse order. */
    uv_close((uv_handle_t *)&pool->refill, free_pool);
    uv_close((uv_handle_t *)&pool->renewal, NULL);
}
