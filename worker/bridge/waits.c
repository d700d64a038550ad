#include "bridge/waits.h"

#include "common/clock.h"
#include "common/db/rounds.h"

#include <stdlib.h>

#define CHECK_MS 50

struct waits {
    uv_timer_t timer;
    struct rounds *rounds;
    TAILQ_HEAD(, wait) list;
};

void waits_remove(struct waits *waits, struct wait *wait)
{
    TAILQ_REMOVE(&waits->list, wait, link);
}

/*
 * Ends the waits that have timed out, or whose id is in ended, which is sorted or NULL. A now_ms of INT64_MAX means
 * that the bridge is stopping.
 */
static void end_waits(struct waits *waits, int64_t now_ms, const struct strings *ended)
{
    for (struct wait *wait = TAILQ_FIRST(&waits->list), *next; wait; wait = next) {
        next = TAILQ_NEXT(wait, link);
        if (wait->until_ms <= now_ms || (ended && strings_sorted_has(ended, wait->id))) {
            waits_remove(waits, wait);
            wait->done(wait, now_ms == INT64_MAX);
        }
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct waits *waits = timer->data;

    end_waits(waits, clock_ms(), NULL);
    if (TAILQ_EMPTY(&waits->list))
        uv_timer_stop(timer);
}

static void send_round(void *owner)
{
    struct waits *waits = owner;
    const struct wait *wait;
    AUTO_BUF ids = {0};

    TAILQ_FOREACH (wait, &waits->list, link)
        buf_printf(&ids, "%c%s", ids.length > 0 ? ',' : '{', wait->id);
    if (ids.length == 0)
        return;
    buf_printf(&ids, "}");
    rounds_send(waits->rounds, "select runmoat_bridge.ended($1)", DB_ARGS(DB_TEXT(ids.data)));
}

static bool finish_round(void *owner, const PGresult *rows)
{
    AUTO_STRINGS ended = {0};

    for (int row = 0; rows && row < PQntuples(rows); row++)
        strings_add(&ended, PQgetvalue(rows, row, 0));
    if (ended.count == 0)
        return false;
    strings_sort(&ended);
    end_waits(owner, clock_ms(), &ended);
    return true;
}

struct waits *waits_open(uv_loop_t *loop, const char *database_url)
{
    static const struct rounds_events events = {send_round, finish_round};
    struct waits *waits = mem_zeroed(sizeof *waits);

    TAILQ_INIT(&waits->list);
    uv_timer_init(loop, &waits->timer);
    waits->timer.data = waits;
    waits->rounds =
        rounds_open(loop, database_url, "runmoat bridge", DB_SERVICE_SESSION "; listen runmoat_output", &events, waits);
    return waits;
}

void waits_add(struct waits *waits, struct wait *wait)
{
    TAILQ_INSERT_TAIL(&waits->list, wait, link);
    rounds_wake(waits->rounds); /* the NOTIFY of its end may have come already */
    if (!uv_is_active((uv_handle_t *)&waits->timer))
        uv_timer_start(&waits->timer, on_timer, CHECK_MS, CHECK_MS);
}

static void free_waits(uv_handle_t *handle)
{
    free(handle->data);
}

void waits_close(struct waits *waits)
{
    end_waits(waits, INT64_MAX, NULL);
    rounds_close(waits->rounds);
    uv_close((uv_handle_t *)&waits->timer, free_waits);
}
