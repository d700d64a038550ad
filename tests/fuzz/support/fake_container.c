#include "fake_container.h"

#include "fuzz.h"

#include <stdlib.h>

/* On the heap, so that AddressSanitizer sees any use after container_destroy. */
static struct container {
    const struct container_events *events;
    void *owner;
    struct cgroup cgroup;
    bool ready, paused;
} * current;

struct container *container_start(struct host *host, const struct container_spec *spec, struct error *err)
{
    CHECK(!current);
    return current = mem_zeroed(sizeof *current);
}

static struct container *alive(const struct container *container)
{
    CHECK(container && container == current);
    return current;
}

void container_listen(struct container *container, const struct container_events *events, void *owner)
{
    alive(container)->events = events;
    container->owner = owner;
}

bool container_is_ready(const struct container *container)
{
    return alive(container)->ready;
}

const struct cgroup *container_cgroup(const struct container *container)
{
    return &alive(container)->cgroup;
}

void container_expire_in(struct container *container, int64_t timeout_ms)
{
    alive(container);
}

int container_limit(struct container *container, struct cgroup_limits limits, struct error *err)
{
    return cgroup_limit(container_cgroup(container), &limits, limits, err);
}

void container_send(struct container *container, struct buf *frames)
{
    alive(container);
    buf_free(frames);
}

void container_pause(struct container *container, bool paused)
{
    alive(container)->paused = paused;
}

void container_hang_up(struct container *container)
{
    alive(container);
}

void container_destroy(struct container *container)
{
    free(alive(container));
    current = NULL;
}

bool fake_container_exists(void)
{
    return current != NULL;
}

bool fake_container_is_heard(void)
{
    return current && current->events && !current->paused;
}

void fake_container_greet(void)
{
    current->ready = true;
    current->events->ready(current->owner);
}

void fake_container_say(struct frame frame)
{
    if (fake_container_is_heard())
        current->events->frame(current->owner, frame);
}

void fake_container_end(struct span why)
{
    const struct container_events *events = current ? current->events : NULL;
    struct error err;

    if (!events)
        return;
    error_set(&err, "%.*s", (int)why.length, why.data);
    current->events = NULL;
    events->ended(current->owner, &err);
}
