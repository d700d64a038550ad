#include "executor/store.h"

#include "common/db/link.h"
#include "common/log.h"
#include "executor/batch.h"
#include "executor/result.h"

#include <stdlib.h>

#define GATHER_MS 8
/* While executions wait their turn, sharing a commit among more results gains more than this delay loses. */
#define BUSY_GATHER_MS 40
#define RETRY_MS 200
#define BATCH_BYTES (4 << 20)
#define MOST_FAILURES 10
/* Announcing is a transaction of its own, which the results of this long share. */
#define ANNOUNCE_MS 50

struct store {
    uv_timer_t timer;
    uv_timer_t announcing; /* runs from the storing of a result until that is to be announced */
    struct workload *workload;
    void (*finished)(void *owner);
    struct link *link;
    bool due;        /* a batch is to be sent as soon as the connection is free */
    bool retry_next; /* the last batch was an ordinary one */
    bool notify_due; /* something has been stored since the last notification */
    bool announce_due;
    uint64_t notified_ms;
};

static void on_timer(uv_timer_t *timer);
static void send_if_due(void *owner);

static void on_announcing(uv_timer_t *timer)
{
    struct store *store = timer->data;

    store->announce_due = true;
    send_if_due(store);
}

static void announce_soon(struct store *store)
{
    if (!uv_is_active((uv_handle_t *)&store->announcing))
        uv_timer_start(&store->announcing, on_announcing, ANNOUNCE_MS, 0);
}

/* A row means that there is more to do. After an error it is left to heartbeats, which announce too. */
static void on_announced(void *owner, const PGresult *rows, const struct error *err)
{
    if (err && err->sqlstate[0])
        log_error(err);
    else if (!err && PQntuples(rows) > 0)
        announce_soon(owner);
}

static uint64_t gather_ms(const struct store *store)
{
    return execution_any_waits(store->workload) ? BUSY_GATHER_MS : GATHER_MS;
}

/* A session's end is stored only after its cell's, so that it is the last thing on the session's record. */
static bool has_result(const struct execution *execution)
{
    const struct execution *cell = execution->phase == ENDED ? execution_cell_of(execution) : NULL;

    return execution->phase == ENDED && (!cell || (cell->in_batch && cell->result_in_batch));
}

static bool has_unstored(const struct execution *execution)
{
    return !execution->dropped &&
           (has_result(execution) || execution->output.count > 0 || execution->must_report_packages);
}

/* A run that takes its files from this one then finds the large ones here. */
static void cache_large_changes(struct store *store, struct execution *execution)
{
    for (size_t i = 0; i < execution->changes.count; i++)
        if (execution->changes.items[i].content.length >= LARGE_FILE_BYTES)
            file_cache_add(&store->workload->files, execution->ticket.principal_id,
                           &execution->changes.items[i].content);
    file_cache_trim(&store->workload->files);
}

static void handle_answer(struct store *store, struct execution *execution, const struct error *err)
{
    execution->in_batch = false;
    if (!err) {
        output_stored(&execution->output);
        execution->store_failures = 0;
        execution->must_report_packages = false;
    } else if (err->sqlstate[0]) {
        execution->store_failures++;
    }
    if (!err && execution->result_in_batch) {
        cache_large_changes(store, execution);
        announce_soon(store);
    }
    /* A report that the database keeps refusing is given up. The next heartbeat has the execution run again. */
    if (execution->dropped || (!err && execution->result_in_batch) || execution->store_failures > MOST_FAILURES) {
        execution_drop(execution);
        store->finished(store->workload->owner);
    } else if (!err && execution->stage) {
        stage_pause(execution->stage, false);
    }
}

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct store *store = owner;
    const struct execution *left;
    bool more = false;

    if (err && err->sqlstate[0])
        log_error(err);
    for (struct execution *execution = TAILQ_FIRST(&store->workload->executions), *next; execution; execution = next) {
        next = TAILQ_NEXT(execution, link);
        if (execution->in_batch)
            handle_answer(store, execution, err);
    }
    TAILQ_FOREACH (left, &store->workload->executions, link)
        more = more || has_unstored(left);
    store->notify_due = store->notify_due || !err;
    if (more && !store->due)
        uv_timer_start(&store->timer, on_timer, err ? RETRY_MS : gather_ms(store), 0);
}

static void add_report(struct execution *execution, cJSON *reports, struct buf *blob)
{
    cJSON *report = json_append_object(reports);

    execution->in_batch = true;
    execution->result_in_batch = has_result(execution);
    cJSON_AddStringToObject(report, "attempt", execution->claim.attempt_id);
    output_report(&execution->output, execution->result_in_batch, report, blob);
    if (execution->must_report_packages)
        cJSON_AddItemToObject(report, "installed", cJSON_Duplicate(execution->layers.installed, true));
    if (execution->result_in_batch) {
        execution->lacks_displays =
            !displays_report(&execution->displays, (size_t)execution->limits.output_bytes, report, blob);
        /* What a program that was stopped has written may be only the start of its value, and still be valid. */
        if (execution->value.length > 0 && execution->ending == EXITED)
            batch_attach(blob, report, "value", buf_span(&execution->value));
        changes_report(&execution->changes, report, blob);
        cases_report(&execution->cases, report, blob);
        result_report(execution, report);
    }
}

/*
 * One report that the database refuses fails its whole batch, and the error does not say which it was. So each
 * execution from a refused batch is retried in a batch of its own, the one with the fewest failures first. These
 * retries alternate with ordinary batches, so that neither kind can starve the other.
 */
static void fill_batch(struct store *store, cJSON *reports, struct buf *blob)
{
    struct execution *execution, *retry = NULL;
    bool waiting = false;

    TAILQ_FOREACH (execution, &store->workload->executions, link)
        if (has_unstored(execution) && execution->store_failures > 0 &&
            (!retry || execution->store_failures < retry->store_failures))
            retry = execution;
    for (int sessions_turn = 0; sessions_turn <= 1; sessions_turn++)
        TAILQ_FOREACH (execution, &store->workload->executions, link) {
            if (execution->is_session != sessions_turn || !has_unstored(execution) || execution->store_failures > 0)
                continue;
            if (blob->length < BATCH_BYTES && !(retry && store->retry_next))
                add_report(execution, reports, blob);
            else
                waiting = true;
        }
    store->retry_next = reports->child != NULL;
    if (retry && !reports->child)
        add_report(retry, reports, blob);
    store->due = waiting;
}

static void on_notified(void *owner, const PGresult *rows, const struct error *err)
{
}

/*
 * Sends NOTIFY as a statement of its own, and returns whether it did. PostgreSQL commits transactions that notify one
 * at a time, so one inside each batch would make all workers' writes wait for each other.
 */
static bool notify_readers(struct store *store)
{
    uint64_t now_ms = uv_now(store->timer.loop);

    if (!store->notify_due || (store->due && now_ms < store->notified_ms + GATHER_MS))
        return false;
    store->notify_due = false;
    store->notified_ms = now_ms;
    link_send(store->link, "notify runmoat_output", DB_NO_ARGS, on_notified);
    return true;
}

/* Has the database number the runs that have ended, and release those that follow them. Returns whether it did. */
static bool announce(struct store *store)
{
    if (!store->announce_due)
        return false;
    store->announce_due = false;
    link_send(store->link, "select where runmoat_worker.announce($1)",
              DB_ARGS(DB_TEXT(store->workload->host->worker_id)), on_announced);
    return true;
}

static void send_if_due(void *owner)
{
    struct store *store = owner;
    AUTO_JSON *reports = NULL;
    AUTO_FREE char *text = NULL;
    AUTO_BUF blob = {0};

    if (!link_is_idle(store->link) || notify_readers(store) || announce(store) || !store->due)
        return;
    uv_timer_stop(&store->timer);
    reports = mem_checked(cJSON_CreateArray());
    fill_batch(store, reports, &blob);
    if (!reports->child)
        return;
    text = json_print(reports);
    link_send(store->link, "select runmoat_worker.store($1, $2, $3)",
              DB_ARGS(DB_TEXT(store->workload->host->worker_id), DB_TEXT(text), DB_BYTES(buf_span(&blob))), on_reply);
}

static void on_timer(uv_timer_t *timer)
{
    store_request(timer->data, true);
}

struct store *store_open(struct workload *workload, const char *database_url, void (*finished)(void *owner))
{
    static const struct link_events events = {.idle = send_if_due};
    struct store *store = mem_zeroed(sizeof *store);

    *store = (struct store){.workload = workload, .finished = finished};
    store->link = link_open(workload->host->loop, database_url, "runmoat worker", DB_SERVICE_SESSION, &events, store);
    uv_timer_init(workload->host->loop, &store->timer);
    uv_timer_init(workload->host->loop, &store->announcing);
    store->timer.data = store->announcing.data = store;
    return store;
}

void store_request(struct store *store, bool urgent)
{
    if (urgent) {
        store->due = true;
        send_if_due(store);
    } else if (!store->due && !uv_is_active((uv_handle_t *)&store->timer)) {
        uv_timer_start(&store->timer, on_timer, gather_ms(store), 0);
    }
}

static void free_store(uv_handle_t *handle)
{
    free(handle->data);
}

void store_close(struct store *store)
{
    struct execution *execution;

    TAILQ_FOREACH (execution, &store->workload->executions, link)
        execution->in_batch = false;
    link_close(store->link);
    uv_close((uv_handle_t *)&store->timer, free_store); /* the first handle to be closed is called back last */
    uv_close((uv_handle_t *)&store->announcing, NULL);
}
