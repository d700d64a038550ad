#include "bridge/db_pool.h"

#include "common/clock.h"

#include <stdlib.h>

#define QUEUE_TIMEOUT_MS 5000
#define CHECK_MS 250

struct connection {
    struct db_pool *pool;
    struct link *link;
    struct db_pool_call *call; /* the one in flight */
};

struct db_pool {
    uv_timer_t timer;
    TAILQ_HEAD(, db_pool_call) waiting;
    size_t count;
    struct connection connections[];
};

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct connection *connection = owner;
    struct db_pool_call *call = connection->call;

    connection->call = NULL;
    call->reply(call, rows, err);
}

static void on_idle(void *owner)
{
    struct connection *connection = owner;
    struct db_pool_call *call = TAILQ_FIRST(&connection->pool->waiting);

    if (!call || !link_is_idle(connection->link))
        return;
    TAILQ_REMOVE(&connection->pool->waiting, call, link);
    connection->call = call;
    link_send(connection->link,
              "select status, headers, body, wait_for, after_ms, resume from runmoat_bridge.serve($1, $2)",
              DB_ARGS({call->envelope_text, false}, DB_BYTES(call->body)), on_reply);
}

static void fail_queued_before(struct db_pool *pool, int64_t queued_ms)
{
    struct error err;

    error_set(&err, "no connection to the database came free");
    for (struct db_pool_call *call; (call = TAILQ_FIRST(&pool->waiting)) && call->queued_ms <= queued_ms;) {
        TAILQ_REMOVE(&pool->waiting, call, link);
        call->reply(call, NULL, &err);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct db_pool *pool = timer->data;

    fail_queued_before(pool, clock_ms() - QUEUE_TIMEOUT_MS);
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
    call->queued_ms = clock_ms();
    TAILQ_INSERT_TAIL(&pool->waiting, call, link);
    /* Prefer the first idle connection, so that few of them have to plan and cache the statements. */
    for (size_t i = 0; i < pool->count; i++)
        on_idle(&pool->connections[i]);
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
    fail_queued_before(pool, INT64_MAX);
    for (size_t i = 0; i < pool->count; i++) {
        link_close(pool->connections[i].link);
        if (pool->connections[i].call)
            on_reply(&pool->connections[i], NULL, &err);
    }
    uv_close((uv_handle_t *)&pool->timer, free_pool);
}
