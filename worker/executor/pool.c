#include "executor/pool.h"

#include "common/log.h"
#include "executor/plan.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

/*
 * Starting a container takes a core for longer than a short program runs, and would slow that program down. So a
 * spare that was taken is replaced once a result has been stored, or after the longer delay if none comes.
 */
#define REFILL_AFTER_TAKE_MS 30
#define REFILL_AFTER_RESULT_MS 3
#define REFILL_AFTER_FAILURE_MS 2000
/* A spare is replaced when it is this old, so that every container has a deadline. */
#define SPARE_LIFE_MS 3600000
/* A language that has had no run for this long keeps half as many spares. */
#define SHRINK_AFTER_MS 10000
/*
 * Below these an interpreter may fail to start, and in the pool that would count as our failure. Runs with lower
 * limits get containers of their own, where it is the program's.
 */
#define LEAST_OPEN_FILES 64
#define LEAST_PROCESSES 32

struct demand {
    const cJSON *language;
    int64_t spares; /* from 1 to pool_size */
    bool recent;    /* it has had a run since the last shrink */
};

/* A container in the pool. */
struct spare {
    TAILQ_ENTRY(spare) link;
    struct pool *pool;
    const cJSON *language;
    struct container *container;
};

struct pool {
    uv_timer_t refill, renewal, shrinking;
    struct host *host;
    struct limits limits;       /* all 0 until they are set */
    TAILQ_HEAD(, spare) spares; /* oldest first */
    struct demand *demands;
    size_t languages;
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
    AUTO_BUF first_frames = {0};
    struct spare *spare;

    plan_warm(&first_frames, language, &pool->limits);
    container = container_start(pool->host,
                                &(struct container_spec){.image = pool->host->image,
                                                         .limits = pool->limits,
                                                         .first_frames = buf_span(&first_frames)},
                                err);
    if (!container)
        return -1;
    spare = mem_zeroed(sizeof *spare);
    *spare = (struct spare){.pool = pool, .language = language, .container = container};
    TAILQ_INSERT_TAIL(&pool->spares, spare, link);
    container_listen(container, &events, spare);
    return 0;
}

static int64_t spares_of(const struct pool *pool, const cJSON *language)
{
    const struct spare *spare;
    int64_t count = 0;

    TAILQ_FOREACH (spare, &pool->spares, link)
        count += spare->language == language;
    return count;
}

static struct spare *oldest_spare(const struct pool *pool, const cJSON *language)
{
    struct spare *spare;

    TAILQ_FOREACH (spare, &pool->spares, link)
        if (spare->language == language)
            break;
    return spare;
}

static void refill(uv_timer_t *timer)
{
    struct pool *pool = timer->data;
    struct error err;

    for (const struct demand *demand = pool->demands; demand < pool->demands + pool->languages; demand++)
        for (int64_t count = spares_of(pool, demand->language); count < demand->spares; count++)
            if (add_spare(pool, demand->language, &err) < 0) {
                log_error(&err);
                refill_within(pool, REFILL_AFTER_FAILURE_MS);
                return;
            }
}

static void shrink(uv_timer_t *timer)
{
    struct pool *pool = timer->data;

    for (struct demand *demand = pool->demands; demand < pool->demands + pool->languages; demand++) {
        if (!demand->recent && demand->spares > 1)
            demand->spares /= 2;
        demand->recent = false;
        for (int64_t count = spares_of(pool, demand->language); count > demand->spares; count--)
            container_destroy(remove_spare(oldest_spare(pool, demand->language)));
    }
}

/* Each run that finds no spare ready raises the number that is kept for its language, up to pool_size. */
static void note_demand(struct pool *pool, const cJSON *language, bool met)
{
    for (struct demand *demand = pool->demands; demand < pool->demands + pool->languages; demand++)
        if (demand->language == language) {
            demand->recent = true;
            demand->spares += !met && demand->spares < pool->host->config->pool_size;
        }
}

static void reset_demands(struct pool *pool)
{
    const cJSON *languages = pool->host->image->languages, *language;

    free(pool->demands);
    pool->demands = mem_zeroed((1 + (size_t)cJSON_GetArraySize(languages)) * sizeof *pool->demands);
    pool->languages = 0;
    cJSON_ArrayForEach (language, languages)
        pool->demands[pool->languages++] = (struct demand){language, pool->host->config->pool_size > 0, false};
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
    if (pool->limits.workspace_mb == 0)
        return;
    empty(pool);
    reset_demands(pool);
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
    TAILQ_INIT(&pool->spares);
    uv_timer_init(host->loop, &pool->refill);
    uv_timer_init(host->loop, &pool->renewal);
    uv_timer_init(host->loop, &pool->shrinking);
    pool->refill.data = pool->renewal.data = pool->shrinking.data = pool;
    uv_timer_start(&pool->shrinking, shrink, SHRINK_AFTER_MS, SHRINK_AFTER_MS);
    uv_timer_start(&pool->renewal, on_renewal, SPARE_LIFE_MS, SPARE_LIFE_MS);
    return pool;
}

/* Under gVisor the number of processes is fixed too: it is an rlimit of the pre-started interpreter. */
static bool suits(const struct pool *pool, const struct limits *limits)
{
    return limits_same_fixed(&pool->limits, limits) &&
           (!pool->host->gvisor || limits->processes == pool->limits.processes);
}

void pool_set_limits(struct pool *pool, struct limits limits)
{
    limits.open_files = MAX(limits.open_files, LEAST_OPEN_FILES);
    limits.processes = MAX(limits.processes, LEAST_PROCESSES);
    limits = limits_under(limits, &pool->host->config->ceilings);
    if (suits(pool, &limits))
        return;
    pool->limits = limits;
    pool_renew(pool);
}

struct container *pool_take(struct pool *pool, const cJSON *language, const struct limits *limits)
{
    struct spare *spare = oldest_spare(pool, language);
    bool ready = spare && container_is_ready(spare->container);

    if (!suits(pool, limits))
        return NULL;
    note_demand(pool, language, ready);
    refill_within(pool, ready ? REFILL_AFTER_TAKE_MS : 0);
    return spare ? remove_spare(spare) : NULL;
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
    free(pool->demands);
    /* libuv calls back for the handle that was closed first last of all, so that one frees the pool. */
    uv_close((uv_handle_t *)&pool->refill, free_pool);
    uv_close((uv_handle_t *)&pool->renewal, NULL);
    uv_close((uv_handle_t *)&pool->shrinking, NULL);
}
