#include "common/db/rounds.h"

#include "common/clock.h"
#include "common/log.h"

#include <stdlib.h>

#define POLL_MS 250
#define EMPTY_ROUNDS_BEFORE_PAUSE 3
#define PAUSE_MS 10

struct rounds {
    uv_timer_t timer;
    struct link *link;
    const struct rounds_events *events;
    void *owner;
    bool due;
    int empty_rounds; /* in quick succession */
    int64_t began_ms, pause_until_ms;
};

static void on_timer(uv_timer_t *timer)
{
    struct rounds *rounds = timer->data;

    rounds->due = true;
    if (!link_is_idle(rounds->link))
        return;
    if (clock_ms() - rounds->began_ms > POLL_MS / 2)
        rounds->empty_rounds = 0;
    rounds->due = false;
    rounds->began_ms = clock_ms();
    rounds->events->ask(rounds->owner);
}

static void on_idle(void *owner)
{
    struct rounds *rounds = owner;
    int64_t pause_ms = rounds->pause_until_ms - clock_ms();

    uv_timer_start(&rounds->timer, on_timer, !rounds->due ? POLL_MS : pause_ms > 0 ? (uint64_t)pause_ms : 0, 0);
}

void rounds_wake(struct rounds *rounds)
{
    rounds->due = true;
    if (link_is_idle(rounds->link))
        on_idle(rounds);
}

static void on_notified(void *owner, const char *channel)
{
    rounds_wake(owner);
}

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct rounds *rounds = owner;
    int64_t now_ms = clock_ms();

    if (err && err->sqlstate[0])
        log_error(err);
    rounds->empty_rounds = rounds->events->answer(rounds->owner, rows) ? 0 : rounds->empty_rounds + 1;
    if (err)
        rounds->pause_until_ms = now_ms + POLL_MS;
    else if (rounds->empty_rounds > EMPTY_ROUNDS_BEFORE_PAUSE)
        rounds->pause_until_ms = now_ms + PAUSE_MS + (now_ms - rounds->began_ms);
}

void rounds_send(struct rounds *rounds, const char *sql, struct db_params params)
{
    link_send(rounds->link, sql, params, on_reply);
}

struct rounds *rounds_open(uv_loop_t *loop, const char *url, const char *name, const char *setup,
                           const struct rounds_events *events, void *owner)
{
    static const struct link_events link_events = {on_idle, on_notified};
    struct rounds *rounds = mem_zeroed(sizeof *rounds);

    *rounds = (struct rounds){.events = events, .owner = owner};
    uv_timer_init(loop, &rounds->timer);
    rounds->timer.data = rounds;
    rounds->link = link_open(loop, url, name, setup, &link_events, rounds);
    return rounds;
}

static void free_rounds(uv_handle_t *handle)
{
    free(handle->data);
}

void rounds_close(struct rounds *rounds)
{
    link_close(rounds->link);
    uv_close((uv_handle_t *)&rounds->timer, free_rounds);
}
