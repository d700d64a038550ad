#include "bridge/exchange.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h>

/* SQL's figure for an answer may be an estimate, so it is given this share more. */
#define ROOM_MARGIN 8
/* A request that is waiting for a run retries a failed call, so that it outlasts a restart of the database. */
#define RETRY_MS 500
#define MOST_RETRIES 12
/* The class of SQLSTATE that PostgreSQL gives when it shuts down, or cancels a statement. */
#define OPERATOR_INTERVENTION "57"

static void on_reply(void *owner, const PGresult *rows, const struct error *err);

static size_t input_bytes(const struct exchange *exchange)
{
    return exchange->body.length + exchange->archives.length + exchange->unpacked.length;
}

static void release_input(struct exchange *exchange)
{
    buf_free(&exchange->body);
    buf_free(&exchange->archives);
    buf_free(&exchange->unpacked);
    mem_release(&exchange->envelope_text);
    exchange->room = 0;
    holding_set(&exchange->holding, 0);
}

/* The answer counts against the share until the exchange is closed, which is once the client has read it. */
static void answer(struct exchange *exchange, struct reply reply, struct span body)
{
    release_input(exchange);
    holding_set(&exchange->holding, body.length);
    exchange->events->answered(exchange->owner, reply, body);
}

static void fail(struct exchange *exchange, unsigned status, const char *reason_code, const char *message)
{
    answer(exchange, reply_failure(status, reason_code, message), (struct span){0});
}

static void fail_for_stop(struct exchange *exchange)
{
    fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "bridge_stopping", "the bridge is stopping; any run goes on");
}

static void send_call(struct exchange *exchange, struct db_pool_call call)
{
    struct db_pool *pool = exchange->context->db_pool;

    free(exchange->envelope_text);
    exchange->envelope_text = json_print(exchange->envelope);
    exchange->call = call;
    exchange->call.holding = &exchange->holding;
    exchange->call.envelope_text = span_of(exchange->envelope_text);
    db_pool_send(pool, &exchange->call);
}

static void call_database(struct exchange *exchange)
{
    if (exchange->is_abandoned && !json_get(exchange->envelope, "abandoned"))
        cJSON_AddTrueToObject(exchange->envelope, "abandoned");
    send_call(exchange, (struct db_pool_call){.body = buf_span(&exchange->body),
                                              .unpacked = {exchange->unpacked.data, exchange->unpacked.length},
                                              .room = exchange->room,
                                              .reply = on_reply});
}

static void on_wait_done(struct wait *wait, bool stopping)
{
    struct exchange *exchange = (struct exchange *)((char *)wait - offsetof(struct exchange, wait));

    exchange->is_waiting = false;
    (stopping ? fail_for_stop : call_database)(exchange);
}

static void wait_for(struct exchange *exchange, int64_t timeout_ms)
{
    exchange->is_waiting = true;
    exchange->wait.until_ms = clock_ms() + timeout_ms;
    exchange->wait.done = on_wait_done;
    waits_add(exchange->context->waits, &exchange->wait);
}

/* Returns true, having answered, if it has waited in vain. */
static bool lacks_room(struct exchange *exchange, bool has_room)
{
    if (!exchange->context->serving)
        fail_for_stop(exchange);
    else if (!has_room)
        fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "too_many_large_requests",
             "no room came free for this body or its answer, though any run that it began goes on; "
             "try again, once any other large requests of yours have been answered and read");
    else
        return false;
    return true;
}

static void on_database_error(struct exchange *exchange, const struct error *err)
{
    bool is_our_fault = err->sqlstate[0] && !span_starts(span_of(err->sqlstate), OPERATOR_INTERVENTION);

    if (is_our_fault) {
        log_error(err);
        fail(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "internal_error", "runmoat failed; the bridge's log says how");
    } else if (json_get(exchange->envelope, "resume") && exchange->retries++ < MOST_RETRIES) {
        wait_for(exchange, RETRY_MS);
    } else if (span_is(span_of(err->code), DB_POOL_BUSY)) {
        fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, DB_POOL_BUSY,
             "your share of the bridge's connections to the database stayed busy; send fewer slow requests at once");
    } else {
        fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "database_unavailable",
             "the database is not answering; the request may have taken effect");
    }
}

/* A body that comes with the instruction to wait is a report of progress. */
static void on_told_to_wait(struct exchange *exchange, const PGresult *rows)
{
    cJSON *envelope = exchange->envelope;

    release_input(exchange);
    cJSON_DeleteItemFromObjectCaseSensitive(envelope, "resume");
    cJSON_AddRawToObject(envelope, "resume", PQgetvalue(rows, 0, SERVE_RESUME));
    text_copy(exchange->wait.id, sizeof exchange->wait.id, PQgetvalue(rows, 0, SERVE_WAIT_FOR));
    exchange->retries = 0;
    if (json_get(envelope, "abandoned")) {
        fail(exchange, MHD_HTTP_BAD_REQUEST, "client_disconnected", "the client hung up; the run goes on");
    } else if (exchange->is_abandoned) {
        call_database(exchange);
    } else {
        wait_for(exchange, db_integer(rows, 0, SERVE_AFTER_MS));
        if (db_value(rows, 0, SERVE_BODY).data)
            exchange->events->progressed(exchange->owner, db_value(rows, 0, SERVE_BODY));
    }
}

static void on_room_for_answer(void *owner, bool has_room)
{
    if (!lacks_room(owner, has_room))
        call_database(owner);
}

static void make_room_for_answer(struct exchange *exchange, const PGresult *rows)
{
    size_t bytes = strtoull(PQgetvalue(rows, 0, SERVE_BODY), NULL, 10);

    exchange->room = bytes + bytes / ROOM_MARGIN + SMALL_BYTES;
    holding_set(&exchange->holding, input_bytes(exchange));
    if (exchange->is_abandoned && !holding_has_room(&exchange->holding, input_bytes(exchange) + exchange->room))
        lacks_room(exchange, false);
    else
        holding_wait(&exchange->holding, input_bytes(exchange) + exchange->room, on_room_for_answer, exchange);
}

/* Runs on one of libuv's worker threads, so that inflating does not hold up the event loop. */
static void unpack(uv_work_t *work)
{
    struct exchange *exchange = work->data;

    exchange->has_unpacked_all =
        archives_open(buf_span(&exchange->archives), exchange->archive_limits, &exchange->unpacked);
}

static void on_unpacked(uv_work_t *work, int status);

static void on_room_to_unpack(void *owner, bool has_room)
{
    struct exchange *exchange = owner;

    if (lacks_room(exchange, has_room))
        return;
    exchange->context->unpacking++;
    exchange->unpacking.data = exchange;
    uv_queue_work(exchange->context->loop, &exchange->unpacking, unpack, on_unpacked);
}

static void unpack_within(struct exchange *exchange, size_t json_bytes)
{
    exchange->archive_limits.json_bytes = json_bytes;
    holding_wait(&exchange->holding, input_bytes(exchange) + json_bytes, on_room_to_unpack, exchange);
}

static void on_unpacked(uv_work_t *work, int status)
{
    struct exchange *exchange = work->data;
    size_t most = archives_most_json_bytes(exchange->archive_limits);

    exchange->context->unpacking--;
    buf_free(exchange->has_unpacked_all ? &exchange->archives : &exchange->unpacked);
    holding_set(&exchange->holding, input_bytes(exchange));
    if (!exchange->context->serving)
        fail_for_stop(exchange);
    else if (exchange->has_unpacked_all)
        call_database(exchange);
    else if (exchange->archive_limits.json_bytes < most)
        unpack_within(exchange, most);
    else
        fail(exchange, MHD_HTTP_CONTENT_TOO_LARGE, "body_too_large", "the paths in the archives are too long");
}

/* Most archives are small, so they are tried with the usual room before they are given all that they might need. */
static void begin_unpacking(struct exchange *exchange, const PGresult *rows)
{
    struct error ignored;
    AUTO_JSON *limits = json_parse(PQgetvalue(rows, 0, SERVE_HEADERS), &ignored);

    exchange->room = 0;
    exchange->archive_limits = (struct archive_limits){.bytes = json_integer(limits, "most_bytes", 0),
                                                       .files = json_integer(limits, "most_files", 0)};
    buf_add(&exchange->archives, db_value(rows, 0, SERVE_BODY));
    holding_set(&exchange->holding, input_bytes(exchange));
    unpack_within(exchange, USUAL_ROOM_BYTES);
}

static void pass_on_answer(struct exchange *exchange, const PGresult *rows)
{
    unsigned status = (unsigned)db_integer(rows, 0, SERVE_STATUS);
    const char *secret = json_string(exchange->envelope, "secret");
    struct error ignored;
    AUTO_JSON *headers = json_parse(PQgetvalue(rows, 0, SERVE_HEADERS), &ignored);

    /* Or whoever has a key that was revoked could go on using up its owner's share. */
    if (secret && status == MHD_HTTP_UNAUTHORIZED)
        shares_remember(exchange->context->shares, secret, NULL);
    answer(exchange, reply_with(status, headers, db_value(rows, 0, SERVE_BODY)), db_value(rows, 0, SERVE_BODY));
}

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct exchange *exchange = owner;

    if (err)
        on_database_error(exchange, err);
    else if (db_integer(rows, 0, SERVE_STATUS) == SERVE_NEEDS_ROOM)
        make_room_for_answer(exchange, rows);
    else if (db_integer(rows, 0, SERVE_STATUS) == SERVE_UNPACK)
        begin_unpacking(exchange, rows);
    else if (db_value(rows, 0, SERVE_WAIT_FOR).data)
        on_told_to_wait(exchange, rows);
    else
        pass_on_answer(exchange, rows);
}

/* Returns true, having answered, if its principal has too many requests and sockets open. */
static bool is_one_too_many(struct exchange *exchange)
{
    bool is_refused = holding_is_one_too_many(&exchange->holding);

    if (is_refused)
        fail(exchange, MHD_HTTP_TOO_MANY_REQUESTS, "too_many_connections",
             "you have your share of the bridge's connections open (bridge_connections)");
    return is_refused;
}

static void on_room_for_body(void *owner, bool has_room)
{
    struct exchange *exchange = owner;

    if (!lacks_room(exchange, has_room))
        exchange->events->accepted(exchange->owner);
}

static void on_head_checked(void *owner, const PGresult *rows, const struct error *err)
{
    struct exchange *exchange = owner;
    const char *secret = json_string(exchange->envelope, "secret");

    if (rows && secret && db_value(rows, 0, SERVE_PRINCIPAL_ID).data)
        shares_remember(exchange->context->shares, secret, PQgetvalue(rows, 0, SERVE_PRINCIPAL_ID));
    if (err || db_value(rows, 0, SERVE_STATUS).data) {
        on_reply(exchange, rows, err);
        return;
    }
    exchange->is_checked = true;
    holding_identify(&exchange->holding, secret);
    if (is_one_too_many(exchange))
        return;
    if (exchange->stated_bytes > 0)
        holding_wait(&exchange->holding, exchange->stated_bytes, on_room_for_body, exchange);
    else
        call_database(exchange);
}

static void check_head(struct exchange *exchange, size_t length)
{
    json_add_integer(exchange->envelope, "length", (int64_t)length);
    send_call(exchange, (struct db_pool_call){.reply = on_head_checked});
    cJSON_DeleteItemFromObjectCaseSensitive(exchange->envelope, "length");
}

void exchange_open(struct exchange *exchange, struct exchange_context *context, cJSON *envelope,
                   const struct exchange_events *events, void *owner)
{
    *exchange = (struct exchange){.context = context, .envelope = envelope, .events = events, .owner = owner};
    holding_open(&exchange->holding, context->shares);
    holding_identify(&exchange->holding, json_string(envelope, "secret"));
}

void exchange_check_head(struct exchange *exchange, size_t stated_bytes)
{
    exchange->stated_bytes = stated_bytes;
    if (!exchange->context->serving)
        fail_for_stop(exchange);
    else if (!is_one_too_many(exchange))
        check_head(exchange, stated_bytes);
}

bool exchange_receive(struct exchange *exchange, struct span bytes)
{
    size_t length = exchange->body.length + bytes.length;

    if (!holding_has_room(&exchange->holding, length))
        return false;
    holding_set(&exchange->holding, MAX(length, exchange->holding.bytes));
    buf_add(&exchange->body, bytes);
    return true;
}

/* A secret that is new to the bridge has its head checked first, which is quick, and tells whose it is. */
void exchange_start(struct exchange *exchange)
{
    const char *secret = json_string(exchange->envelope, "secret");

    if (!exchange->context->serving)
        fail_for_stop(exchange);
    else if (!exchange->is_checked && secret && !holding_identify(&exchange->holding, secret))
        check_head(exchange, exchange->body.length);
    else if (exchange->is_checked || !is_one_too_many(exchange))
        call_database(exchange);
}

/* If it is waiting for a run, SQL is called once more, so that it knows that nobody is waiting for the answer. */
void exchange_abandon(struct exchange *exchange)
{
    exchange->is_abandoned = true;
    if (exchange->holding.done)
        holding_give_up(&exchange->holding);
    else if (exchange->is_waiting) {
        exchange->is_waiting = false;
        waits_remove(exchange->context->waits, &exchange->wait);
        call_database(exchange);
    }
}

void exchange_close(struct exchange *exchange)
{
    release_input(exchange);
    holding_close(&exchange->holding);
    json_release(&exchange->envelope);
}
