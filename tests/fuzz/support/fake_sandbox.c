#include "fake_sandbox.h"

#include "fuzz.h"

#include <stdlib.h>

/* On the heap, so that AddressSanitizer sees any use after sandbox_destroy. */
static struct sandbox {
    const struct sandbox_events *events;
    void *owner;
    struct cgroup cgroup;
    bool ready, paused;
} * current;

struct sandbox *sandbox_start(struct host *host, const struct sandbox_spec *spec)
{
    CHECK(!current);
    return current = mem_zeroed(sizeof *current);
}

static struct sandbox *alive(const struct sandbox *sandbox)
{
    CHECK(sandbox && sandbox == current);
    return current;
}

void sandbox_listen(struct sandbox *sandbox, const struct sandbox_events *events, void *owner)
{
    alive(sandbox)->events = events;
    sandbox->owner = owner;
    sandbox->paused = false;
}

bool sandbox_is_ready(const struct sandbox *sandbox)
{
    return alive(sandbox)->ready;
}

const struct cgroup *sandbox_cgroup(const struct sandbox *sandbox)
{
    return &alive(sandbox)->cgroup;
}

uv_loop_t *sandbox_loop(const struct sandbox *sandbox)
{
    return uv_default_loop();
}

struct sandbox *sandbox_spawner(const struct sandbox *sandbox)
{
    return NULL;
}

const struct sandbox *sandbox_template(const struct sandbox *sandbox)
{
    return NULL;
}

void sandbox_divide_weight(struct sandbox *sandbox, int among)
{
    alive(sandbox);
}

void sandbox_lower_oom_score(struct sandbox *sandbox, int score)
{
    alive(sandbox);
}

void sandbox_expire_in(struct sandbox *sandbox, int64_t timeout_ms, const char *run_id)
{
    alive(sandbox);
}

void sandbox_send_under(struct sandbox *sandbox, struct cgroup_limits limits, bool reset_peak, struct buf *frames)
{
    alive(sandbox);
    buf_free(frames);
}

void sandbox_send(struct sandbox *sandbox, struct span frames)
{
    alive(sandbox);
}

size_t sandbox_unsent_bytes(const struct sandbox *sandbox)
{
    alive(sandbox);
    return 0;
}

void sandbox_pause(struct sandbox *sandbox, bool paused)
{
    alive(sandbox)->paused = paused;
}

void sandbox_add_layers(struct sandbox *sandbox, struct layer_ids layers, sandbox_layers_added *done, void *owner)
{
    CHECK(false);
}

void sandbox_hang_up(struct sandbox *sandbox)
{
    alive(sandbox);
}

void sandbox_destroy(struct sandbox *sandbox)
{
    free(alive(sandbox));
    current = NULL;
}

bool fake_sandbox_exists(void)
{
    return current != NULL;
}

bool fake_sandbox_is_heard(void)
{
    return current && current->events && !current->paused;
}

void fake_sandbox_greet(void)
{
    current->ready = true;
    current->events->ready(current->owner);
}

void fake_sandbox_say(struct frame frame)
{
    if (fake_sandbox_is_heard() && current->events->frame)
        current->events->frame(current->owner, frame);
}

static void end(const struct error *why, bool is_ours)
{
    const struct sandbox_events *events = current ? current->events : NULL;

    if (!events)
        return;
    current->events = NULL;
    events->ended(current->owner, why, is_ours);
}

void fake_sandbox_end(struct span why)
{
    struct error err;

    error_set(&err, "%.*s", (int)why.length, why.data);
    end(&err, false);
}

void fake_sandbox_fail(int number)
{
    end(&(struct error){.message = "it failed", .number = number}, true);
}
