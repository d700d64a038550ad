#include "bridge/exchange.h"

#include "bridge/archive.h"
#include "bridge/envelope.h"
#include "bridge/reception.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* A body or an answer has this long, and a millisecond more for each 16 bytes. */
#define TRANSFER_MS 15000
#define BYTES_A_MS 16
#define BODIES_IN_MEMORY 4
#define MOST_UNPACKED 32
/* A request that is waiting outlasts a restart of the database. */
#define RETRY_MS 500
#define MOST_RETRIES 12

enum stage {
    RECEIVING,
    ASKING,
    WAITING,
    ANSWERED
};

struct exchange {
    struct backend_call call;
    struct wait wait;
    uv_work_t unpacking;
    char *archives; /* what SQL wants opened, and then what is in them */
    struct request_context *context;
    struct MHD_Connection *connection; /* NULL once it has closed */
    struct reception reception;
    enum stage stage;
    int64_t began_ms;
    struct buf body;
    char *request;
    struct reply reply;
    char stream_of[UUID_SIZE]; /* the run, if this is to become a WebSocket */
    struct buf events;         /* not yet sent, once the answer has become a stream of them */
    bool streaming, suspended, abandoned;
    int retries;
};

static void on_reply(void *owner, const PGresult *rows, const struct error *err);

static void forget_body(struct exchange *exchange)
{
    exchange->context->body_bytes -= exchange->body.length;
    buf_free(&exchange->body);
    exchange->context->with_archives -= exchange->unpacking.data != NULL;
    exchange->unpacking.data = NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(exchange->reception.envelope, "unpacked");
    mem_release(&exchange->request);
}

static void free_exchange(struct exchange *exchange)
{
    forget_body(exchange);
    if (exchange->reply.response)
        MHD_destroy_response(exchange->reply.response);
    json_release(&exchange->reception.envelope);
    buf_free(&exchange->events);
    free(exchange);
}

static void ask(struct exchange *exchange)
{
    struct backend *backend = exchange->context->backend;

    if (exchange->abandoned)
        cJSON_AddTrueToObject(exchange->reception.envelope, "abandoned");
    free(exchange->request);
    exchange->request = json_print(exchange->reception.envelope);
    exchange->call = (struct backend_call){
        .request = span_of(exchange->request), .body = buf_span(&exchange->body), .reply = on_reply};
    exchange->stage = ASKING;
    backend_ask(backend, &exchange->call);
}

static void on_gone(void *owner)
{
    struct exchange *exchange = owner;

    exchange->abandoned = true;
    if (exchange->stage != WAITING)
        return;
    waits_remove(exchange->context->waits, &exchange->wait);
    ask(exchange);
}

static void suspend(struct exchange *exchange)
{
    exchange->suspended = true;
    peer_expect_within(peer_of(exchange->connection), 0);
    peer_watch(peer_of(exchange->connection), on_gone, exchange);
    MHD_suspend_connection(exchange->connection);
}

static void resume(struct exchange *exchange, size_t bytes)
{
    if (!exchange->suspended)
        return;
    exchange->suspended = false;
    peer_watch(peer_of(exchange->connection), NULL, NULL);
    peer_expect_within(peer_of(exchange->connection), TRANSFER_MS + (int64_t)bytes / BYTES_A_MS);
    MHD_resume_connection(exchange->connection);
    server_wake(exchange->context->server);
}

static ssize_t read_events(void *owner, uint64_t position, char *out, size_t room)
{
    struct exchange *exchange = owner;
    size_t length = exchange->events.length < room ? exchange->events.length : room;

    if (length == 0 && exchange->stage == ANSWERED)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (length == 0) {
        suspend(exchange);
        return 0;
    }
    memcpy(out, exchange->events.data, length);
    buf_drop_front(&exchange->events, length);
    return (ssize_t)length;
}

/* The JSON that SQL prints has no newline in it, so it is one line of an event. */
static void send_event(struct exchange *exchange, struct span json)
{
    if (!exchange->streaming) {
        exchange->streaming = true;
        exchange->reply = (struct reply){MHD_HTTP_OK, mem_checked(MHD_create_response_from_callback(
                                                          MHD_SIZE_UNKNOWN, 32768, read_events, exchange, NULL))};
        MHD_add_response_header(exchange->reply.response, "Content-Type", "text/event-stream");
    }
    buf_add(&exchange->events, span_of("event: message\ndata: "));
    buf_add(&exchange->events, json);
    buf_add(&exchange->events, span_of("\n\n"));
    resume(exchange, json.length);
}

static void conclude(struct exchange *exchange, struct reply reply, struct span body)
{
    exchange->stage = ANSWERED;
    if (!exchange->streaming) {
        exchange->reply = reply;
    } else {
        MHD_destroy_response(reply.response);
        if (body.length > 0)
            send_event(exchange, body);
    }
    if (exchange->connection)
        resume(exchange, body.length);
    else
        free_exchange(exchange);
}

static void fail(struct exchange *exchange, unsigned status, const char *message)
{
    conclude(exchange, reply_failure(status, message), (struct span){0});
}

static void on_wait_over(struct wait *wait, bool stopping)
{
    struct exchange *exchange = (struct exchange *)((char *)wait - offsetof(struct exchange, wait));

    if (stopping)
        fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the bridge is stopping; the run goes on");
    else
        ask(exchange);
}

static void wait_for(struct exchange *exchange, int64_t timeout_ms)
{
    exchange->stage = WAITING;
    exchange->wait.until_ms = clock_ms() + timeout_ms;
    exchange->wait.over = on_wait_over;
    waits_add(exchange->context->waits, &exchange->wait);
}

static void on_failure(struct exchange *exchange, const struct error *err)
{
    bool ours = err->sqlstate[0] && !span_starts(span_of(err->sqlstate), "57");

    if (ours)
        log_error(err);
    if (!ours && json_get(exchange->reception.envelope, "resume") && exchange->retries++ < MOST_RETRIES)
        wait_for(exchange, RETRY_MS);
    else if (ours)
        fail(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "runmoat failed; the bridge's log says how");
    else
        fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
             "the database is not answering; the request may have taken effect");
}

static void on_not_yet(struct exchange *exchange, const PGresult *rows)
{
    cJSON *envelope = exchange->reception.envelope;

    cJSON_DeleteItemFromObjectCaseSensitive(envelope, "resume");
    cJSON_AddRawToObject(envelope, "resume", PQgetvalue(rows, 0, 5));
    text_copy(exchange->wait.id, sizeof exchange->wait.id, PQgetvalue(rows, 0, 3));
    exchange->retries = 0;
    if (json_get(envelope, "abandoned")) {
        fail(exchange, MHD_HTTP_BAD_REQUEST, "the client hung up; the run goes on");
    } else if (exchange->abandoned) {
        ask(exchange);
    } else {
        wait_for(exchange, db_integer(rows, 0, 4));
        if (db_value(rows, 0, 2).data)
            send_event(exchange, db_value(rows, 0, 2));
    }
}

/* On a thread of the pool. */
static void unpack(uv_work_t *work)
{
    struct exchange *exchange = work->data;
    struct error ignored;
    AUTO_JSON *wanted = json_parse(exchange->archives, &ignored);
    AUTO_JSON *opened = archives_open(wanted);

    free(exchange->archives);
    exchange->archives = json_print(opened);
}

static void on_unpacked(uv_work_t *work, int status)
{
    struct exchange *exchange = work->data;

    exchange->context->unpacking--;
    cJSON_AddRawToObject(exchange->reception.envelope, "unpacked", exchange->archives);
    mem_release(&exchange->archives);
    if (exchange->context->serving)
        ask(exchange);
    else
        fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the bridge is stopping");
}

/* What it expands to is held until SQL has answered again, so only so many are open at once. */
static void begin_unpacking(struct exchange *exchange, const char *wanted)
{
    struct request_context *context = exchange->context;

    if (context->with_archives >= MOST_UNPACKED) {
        fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the bridge holds too many archives");
        return;
    }
    context->with_archives++;
    context->unpacking++;
    exchange->archives = mem_string(wanted);
    exchange->unpacking.data = exchange;
    uv_queue_work(context->loop, &exchange->unpacking, unpack, on_unpacked);
}

static void on_upgraded(void *owner, struct MHD_Connection *connection, void *upgraded_request, const char *early,
                        size_t early_length, MHD_socket fd, struct MHD_UpgradeResponseHandle *upgrade)
{
    const struct request_context *context = owner;
    const struct exchange *exchange = upgraded_request;

    if (context->serving)
        feeds_add(context->feeds, viewer_new(context->server, connection, exchange->stream_of,
                                             (struct span){early, early_length}, fd, upgrade));
    else
        MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
}

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct exchange *exchange = owner;
    AUTO_JSON *headers = NULL;
    struct error ignored;

    if (!err && db_integer(rows, 0, 0) == MHD_HTTP_CONTINUE && !exchange->unpacking.data) {
        begin_unpacking(exchange, PQgetvalue(rows, 0, 2));
        return;
    }
    forget_body(exchange);
    if (err) {
        on_failure(exchange, err);
    } else if (db_value(rows, 0, 3).data) {
        on_not_yet(exchange, rows);
    } else if (exchange->stream_of[0] && db_integer(rows, 0, 0) == MHD_HTTP_OK) {
        conclude(exchange, viewer_handshake(exchange->connection, on_upgraded, exchange->context), (struct span){0});
    } else {
        headers = json_parse(PQgetvalue(rows, 0, 1), &ignored);
        conclude(exchange, reply_with((unsigned)db_integer(rows, 0, 0), headers, db_value(rows, 0, 2)),
                 db_value(rows, 0, 2));
    }
}

/* The rest of a body that is refused is read and dropped, since the library cannot answer in the middle of one. */
static void receive(struct exchange *exchange, struct span bytes)
{
    struct request_context *context = exchange->context;
    size_t most = (size_t)context->config->bridge_body_mb << 20;

    if (exchange->reply.response)
        return;
    if (exchange->body.length + bytes.length > most)
        exchange->reply = reception_too_large(context->config);
    else if (context->body_bytes + bytes.length > BODIES_IN_MEMORY * most &&
             exchange->body.length + bytes.length > 65536)
        exchange->reply = reply_failure(MHD_HTTP_SERVICE_UNAVAILABLE, "the bridge holds too many large requests");
    if (exchange->reply.response) {
        forget_body(exchange);
        return;
    }
    buf_add(&exchange->body, bytes);
    context->body_bytes += bytes.length;
    peer_expect_within(peer_of(exchange->connection),
                       exchange->began_ms + TRANSFER_MS + (int64_t)exchange->body.length / BYTES_A_MS - clock_ms());
}

/* A socket that brings its credential is refused before the upgrade, as a request for its run would be. */
static void begin_stream(struct exchange *exchange)
{
    AUTO_FREE char *path = mem_printf("/v1/runs/%s", exchange->stream_of);
    cJSON *envelope = exchange->reception.envelope;

    if (!json_get(envelope, "secret")) {
        exchange->reply = viewer_handshake(exchange->connection, on_upgraded, exchange->context);
        return;
    }
    cJSON_ReplaceItemInObjectCaseSensitive(envelope, "path", cJSON_CreateString(path));
    cJSON_ReplaceItemInObjectCaseSensitive(envelope, "query", cJSON_Parse("{\"output\": \"none\"}"));
}

static void on_received(struct exchange *exchange)
{
    cJSON *envelope = exchange->reception.envelope;

    if (!exchange->context->serving) {
        exchange->reply = reply_failure(MHD_HTTP_SERVICE_UNAVAILABLE, "the bridge is stopping");
        return;
    }
    if (strcmp(json_string(envelope, "method"), "GET") == 0 &&
        envelope_stream_of(json_string(envelope, "path"), exchange->stream_of))
        begin_stream(exchange);
    else
        exchange->stream_of[0] = '\0';
    if (exchange->reply.response)
        return;
    suspend(exchange);
    ask(exchange);
}

static struct exchange *begin(struct request_context *context, struct MHD_Connection *connection, const char *method,
                              const char *path)
{
    struct exchange *exchange = mem_zeroed(sizeof *exchange);

    *exchange = (struct exchange){.context = context, .connection = connection, .began_ms = clock_ms()};
    exchange->reception = reception_read(context->config, connection, method, path, &exchange->reply);
    peer_expect_within(peer_of(connection), TRANSFER_MS);
    return exchange;
}

enum MHD_Result exchange_handle(void *owner, struct MHD_Connection *connection, const char *path, const char *method,
                                const char *version, const char *data, size_t *length, void **request_slot)
{
    struct exchange *exchange = *request_slot;

    if (!exchange) {
        *request_slot = exchange = begin(owner, connection, method, path);
        /* A client that is still sending a body would not see an answer, unless it has asked before sending. */
        if (!exchange->reply.response || !server_header(connection, "Expect"))
            return MHD_YES;
    } else if (*length > 0) {
        receive(exchange, (struct span){data, *length});
        *length = 0;
        return MHD_YES;
    } else if (exchange->stage == RECEIVING && !exchange->reply.response) {
        on_received(exchange);
    }
    return exchange->reply.response ? reply_send(&exchange->reply, connection, exchange->reception.origin) : MHD_YES;
}

void exchange_completed(void *owner, struct MHD_Connection *connection, void **request_slot,
                        enum MHD_RequestTerminationCode why)
{
    struct exchange *exchange = *request_slot;

    *request_slot = NULL;
    if (!exchange)
        return;
    peer_expect_within(peer_of(connection), PEER_HEAD_MS);
    exchange->connection = NULL;
    if (exchange->stage == ASKING || exchange->stage == WAITING)
        on_gone(exchange);
    else
        free_exchange(exchange);
}
