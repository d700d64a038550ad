#include "bridge/db_pool.h"

#include "common/clock.h"
#include "common/text.h"

#include <stdlib.h>
#include <sys/param.h>

#define QUEUE_TIMEOUT_MS 5000
#define CHECK_MS 250

/*
 * libpq copies a call's arguments and its answer. So a principal has one large call with the database at a time, and
 * further ones go only while all together are within the second figure. They may wait longer for their turns.
 */
#define LARGE_CALL_BYTES ((size_t)2 << 20)
#define ALL_LARGE_CALLS_BYTES ((size_t)32 << 20)
#define LARGE_QUEUE_TIMEOUT_MS 30000

struct connection {
    struct db_pool *pool;
    struct link *link;
    struct db_pool_call *call; /* the one in flight */
    char room[sizeof "18446744073709551615"];
    bool is_renewing; /* it is being replaced after a large call */
};

struct db_pool {
    uv_timer_t timer;
    TAILQ_HEAD(, db_pool_call) waiting;
    uint64_t turns;
    size_t count, calls, large_bytes, renewing;
    struct connection connections[];
};

/* 0 for a call that is not large. */
static size_t large_size(const struct db_pool_call *call)
{
    size_t bytes = call->body.length + call->unpacked.length + call->room;

    return bytes > LARGE_CALL_BYTES ? bytes : 0;
}

static void dispatch(struct db_pool *pool);

static void end_call(struct connection *connection, const PGresult *rows, const struct error *err)
{
    struct db_pool_call *call = connection->call;

    connection->call = NULL;
    connection->pool->calls--;
    connection->pool->large_bytes -= large_size(call);
    call->holding->share->calls--;
    call->holding->share->large_calls -= large_size(call) > 0;
    call->reply(call, rows, err);
}

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct connection *connection = owner;

    if (large_size(connection->call) > 0 && link_is_idle(connection->link)) {
        link_reconnect(connection->link);
        connection->is_renewing = true;
        connection->pool->renewing++;
    }
    end_call(connection, rows, err);
    dispatch(connection->pool);
}

/* A large call waits until the last one's connection is replaced, or many in a row could leave the pool with none. */
static bool may_go(const struct db_pool *pool, const struct db_pool_call *call)
{
    const struct share *share = call->holding->share;

    if ((size_t)share->calls >= pool->count - pool->calls)
        return false;
    return large_size(call) == 0 ||
           (pool->renewing == 0 && share->large_calls == 0 &&
            (pool->large_bytes == 0 || pool->large_bytes + large_size(call) <= ALL_LARGE_CALLS_BYTES));
}

/* Chooses the principal with the fewest calls in the database, and among equals, the one served longest ago. */
static struct db_pool_call *next_call(const struct db_pool *pool)
{
    struct db_pool_call *call, *best = NULL;

    TAILQ_FOREACH (call, &pool->waiting, link)
        if (may_go(pool, call) && (!best || call->holding->share->calls < best->holding->share->calls ||
                                   (call->holding->share->calls == best->holding->share->calls &&
                                    call->holding->share->last_turn < best->holding->share->last_turn)))
            best = call;
    return best;
}

/*
 * Small calls take the first that is idle, so that few connections have to plan and cache the statements. Large ones
 * take the last, since it is replaced afterwards.
 */
static struct connection *find_idle(struct db_pool *pool, bool is_for_large)
{
    for (size_t i = 0; i < pool->count; i++) {
        struct connection *connection = &pool->connections[is_for_large ? pool->count - 1 - i : i];

        if (link_is_idle(connection->link))
            return connection;
    }
    return NULL;
}

/* Room for the answer is settled only now, since answers to calls that were ahead of it may have used that up. */
static void send_call(struct connection *connection, struct db_pool_call *call)
{
    struct db_pool *pool = connection->pool;
    struct share *share = call->holding->share;
    bool has_usual_room = holding_has_room(call->holding, USUAL_ROOM_BYTES);

    snprintf(connection->room, sizeof connection->room, "%zu",
             MAX(call->room, has_usual_room ? USUAL_ROOM_BYTES : SMALL_BYTES));
    connection->call = call;
    pool->calls++;
    pool->large_bytes += large_size(call);
    share->calls++;
    share->large_calls += large_size(call) > 0;
    share->last_turn = ++pool->turns;
    (large_size(call) > 0 ? link_send_large : link_send)(
        connection->link,
        "select status, headers, body, wait_for, after_ms, resume, principal_id "
        "from runmoat_bridge.serve($1, $2, $3, $4)",
        DB_ARGS({call->envelope_text, false}, DB_BYTES(call->body), {call->unpacked, false}, DB_TEXT(connection->room)),
        on_reply);
}

static void dispatch(struct db_pool *pool)
{
    struct connection *connection;

    for (struct db_pool_call *call; (call = next_call(pool)) && (connection = find_idle(pool, large_size(call) > 0));) {
        TAILQ_REMOVE(&pool->waiting, call, link);
        send_call(connection, call);
    }
}

static void on_idle(void *owner)
{
    struct connection *connection = owner;

    connection->pool->renewing -= connection->is_renewing;
    connection->is_renewing = false;
    dispatch(connection->pool);
}

static void fail_waiting(struct db_pool *pool, int64_t now_ms)
{
    TAILQ_HEAD(, db_pool_call) late = TAILQ_HEAD_INITIALIZER(late);
    struct error err;

    error_set(&err, "no connection to the database came free");
    text_copy(err.code, sizeof err.code, pool->calls > 0 && now_ms < INT64_MAX ? DB_POOL_BUSY : "");
    /* A reply may send another call, which changes the list. */
    for (struct db_pool_call *call = TAILQ_FIRST(&pool->waiting), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->until_ms > now_ms)
            continue;
        TAILQ_REMOVE(&pool->waiting, call, link);
        TAILQ_INSERT_TAIL(&late, call, link);
    }
    for (struct db_pool_call *call; (call = TAILQ_FIRST(&late));) {
        TAILQ_REMOVE(&late, call, link);
        call->reply(call, NULL, &err);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct db_pool *pool = timer->data;

    fail_waiting(pool, clock_ms());
    if (TAILQ_EMPTY(&pool->waiting))
        uv_timer_stop(timer);
}

struct db_pool *db_pool_open(uv_loop_t *loop, const char *database_url, size_t count)
{
    static const struct link_events events = {.idle = on_idle};
    struct db_pool *pool = mem_zeroed(sizeof *pool + count * sizeof *pool->connections);

    TAILQ_INIT(&pool->waiting);
    uv_timer_init(loop, &pool->timer);
    pool->timer.data = pool;
    pool->count = count;
    for (struct connection *connection = pool->connections; connection < pool->connections + count; connection++) {
        connection->pool = pool;
        connection->link = link_open(loop, database_url, "runmoat bridge", DB_SERVICE_SESSION, &events, connection);
    }
    return pool;
}

void db_pool_send(struct db_pool *pool, struct db_pool_call *call)
{
    call->until_ms = clock_ms() + (large_size(call) > 0 ? LARGE_QUEUE_TIMEOUT_MS : QUEUE_TIMEOUT_MS);
    TAILQ_INSERT_TAIL(&pool->waiting, call, link);
    dispatch(pool);
    if (!TAILQ_EMPTY(&pool->waiting) && !uv_is_active((uv_handle_t *)&pool->timer))
        uv_timer_start(&pool->timer, on_timer, CHECK_MS, CHECK_MS);
}

bool db_pool_is_disconnected(const struct db_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        if (!link_is_failing(pool->connections[i].link))
            return false;
    return true;
}

static void free_pool(uv_handle_t *handle)
{
    free(handle->data);
}

void db_pool_close(struct db_pool *pool)
{
    struct error err;

    error_set(&err, "the bridge is stopping");
    fail_waiting(pool, INT64_MAX);
    for (size_t i = 0; i < pool->count; i++) {
        link_close(pool->connections[i].link);
        if (pool->connections[i].call)
            end_call(&pool->connections[i], NULL, &err);
    }
    uv_close((uv_handle_t *)&pool->timer, free_pool);
}
