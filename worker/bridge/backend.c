#include "bridge/backend.h"

#include "common/clock.h"

#include <stdlib.h>

#define LONGEST_WAIT_MS 5000
#define CHECK_MS 250

struct line {
    struct backend *backend;
    struct link *link;
    struct backend_call *call; /* the one in flight */
};

struct backend {
    uv_timer_t timer;
    TAILQ_HEAD(, backend_call) waiting;
    size_t count;
    struct line lines[];
};

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct line *line = owner;
    struct backend_call *call = line->call;

    line->call = NULL;
    call->reply(call, rows, err);
}

static void on_idle(void *owner)
{
    struct line *line = owner;
    struct backend_call *call = TAILQ_FIRST(&line->backend->waiting);

    if (!call || !link_is_idle(line->link))
        return;
    TAILQ_REMOVE(&line->backend->waiting, call, link);
    line->call = call;
    link_send(line->link, "select status, headers, body, wait_for, after_ms, resume from runmoat_bridge.serve($1, $2)",
              DB_ARGS({call->request, false}, DB_BYTES(call->body)), on_reply);
}

static void fail_older(struct backend *backend, int64_t queued_ms)
{
    struct error err;

    error_set(&err, "no connection to the database came free");
    for (struct backend_call *call; (call = TAILQ_FIRST(&backend->waiting)) && call->queued_ms <= queued_ms;) {
        TAILQ_REMOVE(&backend->waiting, call, link);
        call->reply(call, NULL, &err);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct backend *backend = timer->data;

    fail_older(backend, clock_ms() - LONGEST_WAIT_MS);
    if (TAILQ_EMPTY(&backend->waiting))
        uv_timer_stop(timer);
}

struct backend *backend_open(uv_loop_t *loop, const char *database_url, size_t count)
{
    static const struct link_events events = {.idle = on_idle};
    struct backend *backend = mem_zeroed(sizeof *backend + count * sizeof *backend->lines);

    TAILQ_INIT(&backend->waiting);
    uv_timer_init(loop, &backend->timer);
    backend->timer.data = backend;
    backend->count = count;
    for (struct line *line = backend->lines; line < backend->lines + count; line++) {
        line->backend = backend;
        line->link = link_open(loop, database_url, "runmoat bridge", DB_SERVICE_SESSION, &events, line);
    }
    return backend;
}

void backend_ask(struct backend *backend, struct backend_call *call)
{
    call->queued_ms = clock_ms();
    TAILQ_INSERT_TAIL(&backend->waiting, call, link);
    /* The first that is free, so that few sessions have to plan their statements. */
    for (size_t i = 0; i < backend->count; i++)
        on_idle(&backend->lines[i]);
    if (!TAILQ_EMPTY(&backend->waiting) && !uv_is_active((uv_handle_t *)&backend->timer))
        uv_timer_start(&backend->timer, on_timer, CHECK_MS, CHECK_MS);
}

bool backend_is_cut_off(const struct backend *backend)
{
    for (size_t i = 0; i < backend->count; i++)
        if (!link_is_failing(backend->lines[i].link))
            return false;
    return true;
}

static void free_backend(uv_handle_t *handle)
{
    free(handle->data);
}

void backend_close(struct backend *backend)
{
    struct error err;

    error_set(&err, "the bridge is stopping");
    fail_older(backend, INT64_MAX);
    for (size_t i = 0; i < backend->count; i++) {
        link_close(backend->lines[i].link);
        if (backend->lines[i].call)
            on_reply(&backend->lines[i], NULL, &err);
    }
    uv_close((uv_handle_t *)&backend->timer, free_backend);
}
