#include "executor/store.h"

#include "common/db/link.h"
#include "common/log.h"
#include "executor/batch.h"
#include "executor/result.h"
#include "executor/shares.h"

#include <stdlib.h>

#define GATHER_MS 8
/* While executions wait their turn, sharing a commit among more results gains more than this delay loses. */
#define BUSY_GATHER_MS 40
#define RETRY_MS 200
#define BATCH_BYTES (4 << 20)
/* A report above this is large. It is also one principal's part of a batch of small reports. */
#define SMALL_BYTES (256 << 10)
/* A report of this size joins a batch even when its principal's part is full. */
#define TINY_BYTES 4096
#define MOST_FAILURES 10
/* Announcing is a transaction of its own, which the results of this long share. */
#define ANNOUNCE_MS 50

/* One connection, and the batch that is on its way there. */
struct lane {
    struct store *store;
    struct link *link;
    char *reports;
    struct buf blob;
    bool retry_next; /* the last batch was an ordinary one */
};

struct store {
    uv_timer_t timer;
    uv_timer_t announcing; /* runs from the storing of a result until that is to be announced */
    struct workload *workload;
    store_finished *finished;
    struct lane small, large;
    uint64_t turns;
    bool due;        /* a batch of small reports is to be sent as soon as its connection is free */
    bool notify_due; /* something has been stored since the last notification */
    bool announce_due;
    bool large_failed; /* and the timer has not fired since */
    uint64_t notified_ms;
};

static void on_timer(uv_timer_t *timer);
static void send_if_due(void *owner);

static void on_announcing(uv_timer_t *timer)
{
    struct store *store = timer->data;

    store->announce_due = true;
    send_if_due(&store->small);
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
        announce_soon(((struct lane *)owner)->store);
}

static uint64_t gather_ms(const struct store *store)
{
    const struct execution *execution;

    TAILQ_FOREACH (execution, &store->workload->executions, link)
        if (execution_waits_its_turn(execution))
            return BUSY_GATHER_MS;
    return GATHER_MS;
}

/*
 * A session's end is stored only after its cell's, or with it in the batch that this lane is filling, so that it is the
 * last thing on the session's record.
 */
static bool has_result(const struct execution *execution, const struct lane *lane)
{
    const struct execution *cell = execution->phase == ENDED ? execution_cell_of(execution) : NULL;

    return execution->phase == ENDED && (!cell || (lane && cell->lane == lane && cell->result_in_batch));
}

static bool has_unsent(const struct execution *execution, const struct lane *lane)
{
    return !execution->dropped && !execution->lane &&
           (has_result(execution, lane) || execution->output.count > 0 || execution->must_report_packages);
}

/*
 * A run that takes its files from this one then finds the large ones here. They displace nothing that was asked for,
 * and are not kept for a principal that has more large results on their way.
 */
static void cache_large_changes(struct store *store, const struct execution *execution, struct span blob)
{
    struct file_cache *cache = &store->workload->files;

    if (!execution->share || execution->share->bytes > shares_unstored_bytes(execution) + SMALL_BYTES)
        return;
    for (size_t i = 0; i < execution->changes.count; i++) {
        struct span content = change_content(&execution->changes.items[i], blob);
        AUTO_BUF copy = {0};

        if (content.length < LARGE_FILE_BYTES || cache->bytes + content.length > cache->limit_bytes / 2)
            continue;
        buf_add(&copy, content);
        file_cache_add(cache, execution->ticket.principal_id, &copy);
    }
}

static void handle_answer(struct store *store, struct execution *execution, const struct error *err)
{
    const struct share *share = execution->share;
    struct span blob = buf_span(&execution->lane->blob);

    execution->lane = NULL;
    if (err && execution->result_in_batch)
        changes_take_back(&execution->changes, blob);
    if (!err) {
        output_stored(&execution->output);
        execution->store_failures = 0;
        execution->must_report_packages = false;
    } else if (err->sqlstate[0]) {
        execution->store_failures++;
    }
    if (!err && execution->result_in_batch) {
        cache_large_changes(store, execution, blob);
        announce_soon(store);
    }
    /* A report that the database keeps refusing is given up. The next heartbeat has the execution run again. */
    if (execution->dropped || (!err && execution->result_in_batch) || execution->store_failures > MOST_FAILURES) {
        bool was_last_busy = !share || share->busy + share->waiting == 0;

        execution_drop(execution);
        store->finished(store->workload->owner, was_last_busy);
    } else if (!err && execution->stage) {
        stage_pause(execution->stage, false);
    }
}

static void release_batch(struct lane *lane)
{
    mem_release(&lane->reports);
    buf_free(&lane->blob);
}

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct lane *lane = owner;
    struct store *store = lane->store;
    const struct execution *left;
    bool more = false;

    if (err && err->sqlstate[0])
        log_error(err);
    shares_count(store->workload);
    for (struct execution *execution = TAILQ_FIRST(&store->workload->executions), *next; execution; execution = next) {
        next = TAILQ_NEXT(execution, link);
        if (execution->lane == lane)
            handle_answer(store, execution, err);
    }
    release_batch(lane);
    TAILQ_FOREACH (left, &store->workload->executions, link)
        more = more || has_unsent(left, NULL);
    store->notify_due = store->notify_due || !err;
    if (err || (more && !uv_is_active((uv_handle_t *)&store->timer)))
        uv_timer_start(&store->timer, on_timer, err ? RETRY_MS : gather_ms(store), 0);
    if (lane == &store->large) {
        store->large_failed = err != NULL;
        send_if_due(&store->small);
    }
}

static void add_report(struct lane *lane, struct execution *execution, cJSON *reports)
{
    cJSON *report = json_append_object(reports);
    struct buf *blob = &lane->blob;

    execution->result_in_batch = has_result(execution, lane);
    execution->lane = lane;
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

/* Whether it has something to send that is of the size for this lane. One that has no share yet has nothing large. */
static bool is_for(const struct execution *execution, const struct lane *lane)
{
    return has_unsent(execution, lane) &&
           (shares_unstored_bytes(execution) > SMALL_BYTES) == (lane == &lane->store->large);
}

/* Of the principals that have a large report, the one whose last turn was longest ago. */
static struct share *take_turn(struct store *store)
{
    const struct execution *execution;
    struct share *next = NULL;

    TAILQ_FOREACH (execution, &store->workload->executions, link)
        if (is_for(execution, &store->large) && execution->store_failures == 0 &&
            (!next || execution->share->last_turn < next->last_turn))
            next = execution->share;
    if (next)
        next->last_turn = ++store->turns;
    return next;
}

/* If it may join the batch, counts it in its principal's part of that. turn is NULL for a batch of small reports. */
static bool fits_batch(struct execution *execution, const struct share *turn)
{
    struct share *share = execution->share;
    size_t bytes = shares_unstored_bytes(execution);

    if (turn ? share != turn || share->batch_bytes >= BATCH_BYTES
             : bytes > TINY_BYTES && share->batch_bytes + bytes > SMALL_BYTES)
        return false;
    if (share)
        share->batch_bytes += bytes;
    return true;
}

/*
 * One report that the database refuses fails its whole batch, and the error does not say which it was. So each
 * execution from a refused batch is retried in a batch of its own, the one with the fewest failures first. These
 * retries alternate with ordinary batches, so that neither kind can starve the other. Returns whether any was left out.
 */
static bool fill_batch(struct lane *lane, cJSON *reports)
{
    struct workload *workload = lane->store->workload;
    const struct share *turn = lane == &lane->store->large ? take_turn(lane->store) : NULL;
    struct execution *execution, *retry = NULL;
    struct share *share;
    bool waiting = false;

    TAILQ_FOREACH (share, &workload->shares, link)
        share->batch_bytes = 0;
    TAILQ_FOREACH (execution, &workload->executions, link)
        if (is_for(execution, lane) && execution->store_failures > 0 &&
            (!retry || execution->store_failures < retry->store_failures))
            retry = execution;
    for (int sessions_turn = 0; sessions_turn <= 1; sessions_turn++)
        TAILQ_FOREACH (execution, &workload->executions, link) {
            if (execution->is_session != sessions_turn || !is_for(execution, lane) || execution->store_failures > 0)
                continue;
            if (lane->blob.length < BATCH_BYTES && !(retry && lane->retry_next) && fits_batch(execution, turn))
                add_report(lane, execution, reports);
            else
                waiting = true;
        }
    lane->retry_next = reports->child != NULL;
    if (retry && !reports->child)
        add_report(lane, retry, reports);
    return waiting;
}

/* Sends a batch, if there is anything for one. Returns whether more is waiting for this lane. */
static bool send_batch(struct lane *lane)
{
    AUTO_JSON *reports = mem_checked(cJSON_CreateArray());
    bool waiting = fill_batch(lane, reports);

    if (!reports->child)
        return false;
    lane->reports = json_print(reports);
    (lane->blob.length > BATCH_BYTES ? link_send_large
                                     : link_send)(lane->link, "select runmoat_worker.store($1, $2, $3)",
                                                  DB_ARGS(DB_TEXT(lane->store->workload->host->worker_id),
                                                          DB_TEXT(lane->reports), DB_BYTES(buf_span(&lane->blob))),
                                                  on_reply);
    return waiting;
}

/* After a failure it waits for the timer. */
static void send_large(void *owner)
{
    struct lane *lane = owner;
    const struct execution *execution;

    TAILQ_FOREACH (execution, &lane->store->workload->executions, link)
        if (is_for(execution, lane))
            break;
    if (execution && !lane->store->large_failed && link_demand(lane->link))
        send_batch(lane);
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
    link_send(store->small.link, "notify runmoat_output", DB_NO_ARGS, on_notified);
    return true;
}

/* Has the database number the runs that have ended, and release those that follow them. Returns whether it did. */
static bool announce(struct store *store)
{
    if (!store->announce_due)
        return false;
    store->announce_due = false;
    link_send(store->small.link, "select where runmoat_worker.announce($1)",
              DB_ARGS(DB_TEXT(store->workload->host->worker_id)), on_announced);
    return true;
}

static void send_if_due(void *owner)
{
    struct store *store = ((struct lane *)owner)->store;

    if (link_is_idle(store->small.link) && !notify_readers(store) && !announce(store) && store->due)
        store->due = send_batch(&store->small);
}

static void on_timer(uv_timer_t *timer)
{
    struct store *store = timer->data;

    store->large_failed = false;
    store_request(store, true);
}

struct store *store_open(struct workload *workload, const char *database_url, store_finished *finished)
{
    static const struct link_events small = {.idle = send_if_due}, large = {.idle = send_large};
    struct store *store = mem_zeroed(sizeof *store);
    uv_loop_t *loop = workload->host->loop;

    *store = (struct store){.workload = workload, .finished = finished, .small.store = store, .large.store = store};
    store->small.link = link_open(loop, database_url, "runmoat worker", DB_SERVICE_SESSION, &small, &store->small);
    store->large.link =
        link_open_on_demand(loop, database_url, "runmoat worker", DB_SERVICE_SESSION, &large, &store->large);
    uv_timer_init(loop, &store->timer);
    uv_timer_init(loop, &store->announcing);
    store->timer.data = store->announcing.data = store;
    return store;
}

void store_request(struct store *store, bool urgent)
{
    if (urgent) {
        if (!store->large_failed)
            uv_timer_stop(&store->timer);
        store->due = true;
        send_if_due(&store->small);
        send_large(&store->large);
    } else if (!uv_is_active((uv_handle_t *)&store->timer)) {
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
        execution->lane = NULL;
    link_close(store->small.link);
    link_close(store->large.link);
    release_batch(&store->small);
    release_batch(&store->large);
    uv_close((uv_handle_t *)&store->timer, free_store); /* the first handle to be closed is called back last */
    uv_close((uv_handle_t *)&store->announcing, NULL);
}
