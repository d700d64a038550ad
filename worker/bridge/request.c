#include "bridge/request.h"

#include "bridge/archive.h"
#include "bridge/envelope.h"
#include "bridge/head.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* A client has TRANSFER_MS to send a body or read an answer, and 1 ms more for each MIN_BYTES_PER_MS bytes of it. */
#define TRANSFER_MS 15000
#define MIN_BYTES_PER_MS 16
/* All bodies together may take this many times bridge_body_mb. Small ones are accepted even beyond that. */
#define BODIES_IN_MEMORY 4
#define SMALL_BODY_BYTES 65536
#define MOST_WITH_ARCHIVES 32
#define EVENT_BLOCK_BYTES 32768
/* A request that is waiting for a run retries a failed call, so that it outlasts a restart of the database. */
#define RETRY_MS 500
#define MOST_RETRIES 12
/* The class of SQLSTATE that PostgreSQL gives when it shuts down, or cancels a statement. */
#define OPERATOR_INTERVENTION "57"

enum state {
    RECEIVING,
    CALLING, /* the pool or an unpacking thread holds the request */
    WAITING, /* it is listed in the waits */
    ANSWERED
};

struct request {
    struct db_pool_call call; /* first, so that the call can be cast to the request */
    struct wait wait;
    uv_work_t unpacking; /* its data is set while the request is counted in context->with_archives */
    char *archives;      /* JSON: the archives that SQL wants opened, and afterwards their files */
    struct request_context *context;
    struct MHD_Connection *connection; /* NULL once it has closed */
    struct head head;
    enum state state;
    int64_t began_ms;
    struct buf body;
    char *envelope_text; /* head.envelope, as it was printed for the call */
    struct reply reply;
    char stream_run_id[UUID_SIZE]; /* empty unless the request asks for a WebSocket */
    bool streaming;                /* the answer is a stream of server-sent events */
    struct buf events;             /* those that are not yet sent */
    bool suspended;                /* libmicrohttpd leaves the connection alone */
    bool abandoned;                /* the client has hung up */
    int retries;
};

static void release_body(struct request *request)
{
    request->context->body_bytes -= request->body.length;
    buf_free(&request->body);
    request->context->with_archives -= request->unpacking.data != NULL;
    request->unpacking.data = NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(request->head.envelope, "unpacked");
    mem_release(&request->envelope_text);
}

static void free_request(struct request *request)
{
    release_body(request);
    if (request->reply.response)
        MHD_destroy_response(request->reply.response);
    json_release(&request->head.envelope);
    buf_free(&request->events);
    free(request);
}

static void call_database(struct request *request)
{
    if (request->abandoned)
        cJSON_AddTrueToObject(request->head.envelope, "abandoned");
    free(request->envelope_text);
    request->envelope_text = json_print(request->head.envelope);
    request->call.envelope_text = span_of(request->envelope_text);
    request->call.body = buf_span(&request->body);
    request->state = CALLING;
    db_pool_send(request->context->db_pool, &request->call);
}

/* SQL is called once more, with "abandoned" set, so that it knows that nobody is waiting for the answer. */
static void on_client_gone(void *owner)
{
    struct request *request = owner;

    request->abandoned = true;
    if (request->state != WAITING)
        return;
    waits_remove(request->context->waits, &request->wait);
    call_database(request);
}

static void suspend(struct request *request)
{
    request->suspended = true;
    peer_expect_within(peer_of(request->connection), 0);
    peer_watch(peer_of(request->connection), on_client_gone, request);
    MHD_suspend_connection(request->connection);
}

/* Hands the connection back to libmicrohttpd, with a deadline for the client to read that many bytes. */
static void resume(struct request *request, size_t bytes)
{
    if (!request->suspended)
        return;
    request->suspended = false;
    peer_watch(peer_of(request->connection), NULL, NULL);
    peer_expect_within(peer_of(request->connection), TRANSFER_MS + (int64_t)bytes / MIN_BYTES_PER_MS);
    MHD_resume_connection(request->connection);
    server_wake(request->context->server);
}

static ssize_t read_events(void *owner, uint64_t position, char *out, size_t room)
{
    struct request *request = owner;
    size_t length = request->events.length < room ? request->events.length : room;

    if (length == 0 && request->state == ANSWERED)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (length == 0) {
        suspend(request);
        return 0;
    }
    memcpy(out, request->events.data, length);
    buf_drop_front(&request->events, length);
    return (ssize_t)length;
}

/* Sends JSON as a server-sent event. SQL prints it with no newline, so it fits on one "data" line. */
static void send_event(struct request *request, struct span json)
{
    if (!request->streaming) {
        request->streaming = true;
        request->reply =
            (struct reply){MHD_HTTP_OK, mem_checked(MHD_create_response_from_callback(
                                            MHD_SIZE_UNKNOWN, EVENT_BLOCK_BYTES, read_events, request, NULL))};
        MHD_add_response_header(request->reply.response, "Content-Type", "text/event-stream");
    }
    buf_add(&request->events, span_of("event: message\ndata: "));
    buf_add(&request->events, json);
    buf_add(&request->events, span_of("\n\n"));
    resume(request, json.length);
}

/*
 * Answers the request, and frees it if its client has gone. If a stream of events has begun, it is too late for the
 * reply's status and headers, and the body becomes the last event.
 */
static void finish(struct request *request, struct reply reply, struct span body)
{
    request->state = ANSWERED;
    if (!request->streaming) {
        request->reply = reply;
    } else {
        MHD_destroy_response(reply.response);
        if (body.length > 0)
            send_event(request, body);
    }
    if (request->connection)
        resume(request, body.length);
    else
        free_request(request);
}

static void fail(struct request *request, unsigned status, const char *reason_code, const char *message)
{
    finish(request, reply_failure(status, reason_code, message), (struct span){0});
}

static void on_wait_done(struct wait *wait, bool stopping)
{
    struct request *request = (struct request *)((char *)wait - offsetof(struct request, wait));

    if (stopping)
        fail(request, MHD_HTTP_SERVICE_UNAVAILABLE, "bridge_stopping", "the bridge is stopping; the run goes on");
    else
        call_database(request);
}

static void wait_for(struct request *request, int64_t timeout_ms)
{
    request->state = WAITING;
    request->wait.until_ms = clock_ms() + timeout_ms;
    request->wait.done = on_wait_done;
    waits_add(request->context->waits, &request->wait);
}

static void on_database_error(struct request *request, const struct error *err)
{
    bool is_our_fault = err->sqlstate[0] && !span_starts(span_of(err->sqlstate), OPERATOR_INTERVENTION);

    if (is_our_fault) {
        log_error(err);
        fail(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "internal_error", "runmoat failed; the bridge's log says how");
    } else if (json_get(request->head.envelope, "resume") && request->retries++ < MOST_RETRIES) {
        wait_for(request, RETRY_MS);
    } else {
        fail(request, MHD_HTTP_SERVICE_UNAVAILABLE, "database_unavailable",
             "the database is not answering; the request may have taken effect");
    }
}

/* A body that comes with the instruction to wait is a report of progress, which is sent as an event. */
static void on_told_to_wait(struct request *request, const PGresult *rows)
{
    cJSON *envelope = request->head.envelope;

    cJSON_DeleteItemFromObjectCaseSensitive(envelope, "resume");
    cJSON_AddRawToObject(envelope, "resume", PQgetvalue(rows, 0, SERVE_RESUME));
    text_copy(request->wait.id, sizeof request->wait.id, PQgetvalue(rows, 0, SERVE_WAIT_FOR));
    request->retries = 0;
    if (json_get(envelope, "abandoned")) {
        fail(request, MHD_HTTP_BAD_REQUEST, "client_disconnected", "the client hung up; the run goes on");
    } else if (request->abandoned) {
        call_database(request);
    } else {
        wait_for(request, db_integer(rows, 0, SERVE_AFTER_MS));
        if (db_value(rows, 0, SERVE_BODY).data)
            send_event(request, db_value(rows, 0, SERVE_BODY));
    }
}

/* Runs on one of libuv's worker threads, so that inflating does not hold up the event loop. */
static void unpack(uv_work_t *work)
{
    struct request *request = work->data;
    struct error ignored;
    AUTO_JSON *wanted = json_parse(request->archives, &ignored);
    AUTO_JSON *opened = archives_open(wanted);

    free(request->archives);
    request->archives = json_print(opened);
}

static void on_unpacked(uv_work_t *work, int status)
{
    struct request *request = work->data;

    request->context->unpacking--;
    cJSON_AddRawToObject(request->head.envelope, "unpacked", request->archives);
    mem_release(&request->archives);
    if (request->context->serving)
        call_database(request);
    else
        fail(request, MHD_HTTP_SERVICE_UNAVAILABLE, "bridge_stopping", "the bridge is stopping");
}

/* The opened files stay in memory until SQL has answered again, so the number of such requests is limited. */
static void begin_unpacking(struct request *request, const char *wanted)
{
    struct request_context *context = request->context;

    if (context->with_archives >= MOST_WITH_ARCHIVES) {
        fail(request, MHD_HTTP_SERVICE_UNAVAILABLE, "too_many_archives", "the bridge holds too many archives");
        return;
    }
    context->with_archives++;
    context->unpacking++;
    request->archives = mem_string(wanted);
    request->unpacking.data = request;
    uv_queue_work(context->loop, &request->unpacking, unpack, on_unpacked);
}

static void on_upgraded(void *owner, struct MHD_Connection *connection, void *upgraded_request, const char *early,
                        size_t early_length, MHD_socket fd, struct MHD_UpgradeResponseHandle *upgrade)
{
    const struct request_context *context = owner;
    const struct request *request = upgraded_request;

    if (context->serving)
        feeds_add(context->feeds, viewer_new(context->server, context->db_pool, connection, request->stream_run_id,
                                             (struct span){early, early_length}, fd, upgrade));
    else
        MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
}

static void on_reply(void *owner, const PGresult *rows, const struct error *err)
{
    struct request *request = owner;
    AUTO_JSON *headers = NULL;
    struct error ignored;

    if (!err && db_integer(rows, 0, SERVE_STATUS) == MHD_HTTP_CONTINUE && !request->unpacking.data) {
        begin_unpacking(request, PQgetvalue(rows, 0, SERVE_BODY));
        return;
    }
    release_body(request);
    if (err) {
        on_database_error(request, err);
    } else if (db_value(rows, 0, SERVE_WAIT_FOR).data) {
        on_told_to_wait(request, rows);
    } else if (request->stream_run_id[0] && db_integer(rows, 0, SERVE_STATUS) == MHD_HTTP_OK) {
        finish(request, viewer_handshake(request->connection, on_upgraded, request->context), (struct span){0});
    } else {
        headers = json_parse(PQgetvalue(rows, 0, SERVE_HEADERS), &ignored);
        finish(request, reply_with((unsigned)db_integer(rows, 0, SERVE_STATUS), headers, db_value(rows, 0, SERVE_BODY)),
               db_value(rows, 0, SERVE_BODY));
    }
}

/*
 * Takes the next piece of the body. libmicrohttpd cannot answer in the middle of a body, so once a body has been
 * refused the rest of it is read and dropped.
 */
static void receive(struct request *request, struct span bytes)
{
    struct request_context *context = request->context;
    size_t body_limit = (size_t)context->config->bridge_body_mb << 20;

    if (request->reply.response)
        return;
    if (request->body.length + bytes.length > body_limit)
        request->reply = head_too_large(context->config);
    else if (context->body_bytes + bytes.length > BODIES_IN_MEMORY * body_limit &&
             request->body.length + bytes.length > SMALL_BODY_BYTES)
        request->reply = reply_failure(MHD_HTTP_SERVICE_UNAVAILABLE, "too_many_large_requests",
                                       "the bridge holds too many large requests");
    if (request->reply.response) {
        release_body(request);
        return;
    }
    buf_add(&request->body, bytes);
    context->body_bytes += bytes.length;
    peer_expect_within(peer_of(request->connection),
                       request->began_ms + TRANSFER_MS + (int64_t)request->body.length / MIN_BYTES_PER_MS - clock_ms());
}

/*
 * Handles a request for a WebSocket. If it has a credential, it is first sent to SQL as a request for the run, so that
 * a refusal is an HTTP error. Otherwise it is upgraded at once, and the credential must be its first message.
 */
static void begin_stream(struct request *request)
{
    AUTO_FREE char *path = mem_printf("/v1/runs/%s", request->stream_run_id);
    cJSON *envelope = request->head.envelope;

    if (!json_get(envelope, "secret")) {
        request->reply = viewer_handshake(request->connection, on_upgraded, request->context);
        return;
    }
    cJSON_ReplaceItemInObjectCaseSensitive(envelope, "path", cJSON_CreateString(path));
    cJSON_ReplaceItemInObjectCaseSensitive(envelope, "query", cJSON_Parse("{\"output\": \"none\"}"));
}

static void on_received(struct request *request)
{
    cJSON *envelope = request->head.envelope;

    if (!request->context->serving) {
        request->reply = reply_failure(MHD_HTTP_SERVICE_UNAVAILABLE, "bridge_stopping", "the bridge is stopping");
        return;
    }
    if (strcmp(json_string(envelope, "method"), "GET") == 0 &&
        envelope_stream_of(json_string(envelope, "path"), request->stream_run_id))
        begin_stream(request);
    else
        request->stream_run_id[0] = '\0';
    if (request->reply.response)
        return;
    suspend(request);
    call_database(request);
}

static struct request *begin_request(struct request_context *context, struct MHD_Connection *connection,
                                     const char *method, const char *path)
{
    struct request *request = mem_zeroed(sizeof *request);

    *request =
        (struct request){.call.reply = on_reply, .context = context, .connection = connection, .began_ms = clock_ms()};
    request->head = head_read(context->config, connection, method, path, &request->reply);
    peer_expect_within(peer_of(connection), TRANSFER_MS);
    return request;
}

/* libmicrohttpd calls this for the head, for each piece of the body, at its end, and again after each resume. */
enum MHD_Result request_handle(void *owner, struct MHD_Connection *connection, const char *path, const char *method,
                               const char *version, const char *data, size_t *length, void **request_slot)
{
    struct request *request = *request_slot;

    if (!request) {
        *request_slot = request = begin_request(owner, connection, method, path);
        /*
         * A client that is busy sending a body would miss an early answer, so the answer waits for the end of the body.
         * One that sent Expect is waiting for us, and gets it now.
         */
        if (!request->reply.response || !server_header(connection, "Expect"))
            return MHD_YES;
    } else if (*length > 0) {
        receive(request, (struct span){data, *length});
        *length = 0;
        return MHD_YES;
    } else if (request->state == RECEIVING && !request->reply.response) {
        on_received(request);
    }
    return request->reply.response ? reply_send(&request->reply, connection, request->head.origin) : MHD_YES;
}

void request_completed(void *owner, struct MHD_Connection *connection, void **request_slot,
                       enum MHD_RequestTerminationCode why)
{
    struct request *request = *request_slot;

    *request_slot = NULL;
    if (!request)
        return;
    peer_expect_within(peer_of(connection), PEER_HEAD_MS);
    request->connection = NULL;
    if (request->state == CALLING || request->state == WAITING)
        on_client_gone(request);
    else
        free_request(request);
}
