#include "executor/spawners.h"

#include "common/log.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define SWEEP_MS 2000
#define IDLE_SWEEPS 5
/* Past this many that are idle, the oldest go at once. */
#define MOST_IDLE 64

struct spawner {
    TAILQ_ENTRY(spawner) link;
    struct spawners *spawners;
    struct sandbox *container;
    const struct image *image;
    char owner_id[UUID_SIZE];
    int idle_sweeps;
};

struct spawners {
    uv_timer_t timer;
    struct host *host;
    TAILQ_HEAD(spawner_list, spawner) all; /* oldest first */
};

static void remove_spawner(struct spawner *spawner)
{
    TAILQ_REMOVE(&spawner->spawners->all, spawner, link);
    sandbox_destroy(spawner->container);
    free(spawner);
}

/* Each of its sandboxes finds this out for itself. */
static void on_ended(void *owner, const struct error *why, bool is_ours)
{
    struct error err = *why;

    error_wrap(&err, "a spawner has ended");
    log_error(&err);
    remove_spawner(owner);
}

static void sweep(uv_timer_t *timer)
{
    struct spawners *spawners = timer->data;

    for (struct spawner *spawner = TAILQ_FIRST(&spawners->all), *next; spawner; spawner = next) {
        next = TAILQ_NEXT(spawner, link);
        if (!sandbox_is_empty(spawner->container))
            spawner->idle_sweeps = 0;
        else if (++spawner->idle_sweeps > IDLE_SWEEPS || !spawner->owner_id[0] ||
                 spawner->image != spawners->host->image)
            remove_spawner(spawner);
    }
}

static void remove_excess(struct spawners *spawners)
{
    int idle = 0;

    for (struct spawner *spawner = TAILQ_LAST(&spawners->all, spawner_list), *older; spawner; spawner = older) {
        older = TAILQ_PREV(spawner, spawner_list, link);
        if (sandbox_is_empty(spawner->container) && ++idle > MOST_IDLE)
            remove_spawner(spawner);
    }
}

struct sandbox *spawners_find(struct spawners *spawners, struct image *image, const char *owner_id)
{
    static const struct sandbox_events events = {.ended = on_ended};
    struct spawner *spawner;

    TAILQ_FOREACH (spawner, &spawners->all, link)
        if (owner_id[0] && strcmp(spawner->owner_id, owner_id) == 0 && spawner->image == image &&
            sandbox_nested_count(spawner->container) < SANDBOXES_OF_A_SPAWNER) {
            spawner->idle_sweeps = 0;
            return spawner->container;
        }
    remove_excess(spawners);
    spawner = mem_zeroed(sizeof *spawner);
    *spawner = (struct spawner){.spawners = spawners, .image = image};
    text_copy(spawner->owner_id, sizeof spawner->owner_id, owner_id);
    spawner->container = sandbox_start(spawners->host, &(struct sandbox_spec){.image = image, .purpose = FOR_SPAWNER});
    sandbox_listen(spawner->container, &events, spawner);
    TAILQ_INSERT_TAIL(&spawners->all, spawner, link);
    return spawner->container;
}

bool spawners_serve(const struct spawners *spawners, const char *owner_id)
{
    const struct spawner *spawner;

    TAILQ_FOREACH (spawner, &spawners->all, link)
        if (strcmp(spawner->owner_id, owner_id) == 0)
            return true;
    return false;
}

void spawners_bind(struct spawners *spawners, const struct sandbox *container, const char *owner_id)
{
    struct spawner *spawner;

    TAILQ_FOREACH (spawner, &spawners->all, link)
        if (spawner->container == container && !spawner->owner_id[0])
            text_copy(spawner->owner_id, sizeof spawner->owner_id, owner_id);
}

struct spawners *spawners_open(struct host *host)
{
    struct spawners *spawners = mem_zeroed(sizeof *spawners);

    spawners->host = host;
    TAILQ_INIT(&spawners->all);
    uv_timer_init(host->loop, &spawners->timer);
    spawners->timer.data = spawners;
    uv_timer_start(&spawners->timer, sweep, SWEEP_MS, SWEEP_MS);
    return spawners;
}

static void free_spawners(uv_handle_t *handle)
{
    free(handle->data);
}

void spawners_close(struct spawners *spawners)
{
    for (struct spawner *spawner = TAILQ_FIRST(&spawners->all), *next; spawner; spawner = next) {
        next = TAILQ_NEXT(spawner, link);
        remove_spawner(spawner);
    }
    uv_close((uv_handle_t *)&spawners->timer, free_spawners);
}
