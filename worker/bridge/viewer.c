#include "bridge/viewer.h"

#include "common/clock.h"
#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define HANDSHAKE_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11" /* RFC 6455, section 1.3 */
#define CREDENTIAL_MS 10000
#define PING_MS 20000
#define STALLED_MS 60000
#define CLOSE_UNAUTHORIZED 4401
#define CLOSE_OVER_SHARE 4429
/* What wslay takes to keep a fragment of a message, beyond its payload. */
#define FRAGMENT_BYTES 128
/* The most that one message may take, with all its fragments. */
#define MOST_UNREAD_BYTES (2UL * TYPING_MESSAGE_MAX_BYTES)
#define FIRST_CURSOR "0.0.0.0"

static void free_viewer(uv_handle_t *handle)
{
    struct viewer *viewer = (struct viewer *)handle;

    wslay_event_context_free(viewer->framing);
    buf_free(&viewer->early);
    free(viewer->secret);
    free(viewer);
}

void viewer_end(struct viewer *viewer)
{
    if (!viewer->ended) {
        viewer->ended = true;
        uv_poll_stop(&viewer->poll);
        typing_close(viewer->typing);
        viewer->typing = NULL;
        viewer->events->ended(viewer->owner, viewer);
    }
    if (viewer->in_round)
        return;
    holding_close(&viewer->holding);
    uv_close((uv_handle_t *)&viewer->poll, free_viewer);
    MHD_upgrade_action(viewer->upgrade, MHD_UPGRADE_ACTION_CLOSE);
    server_wake(viewer->server);
}

/* Turns the result of recv or send into what wslay expects of a callback. */
static ssize_t io_result(wslay_event_context_ptr framing, ssize_t result)
{
    bool again = result < 0 && (errno == EAGAIN || errno == EINTR);

    if (result > 0)
        return result;
    wslay_event_set_error(framing, again ? WSLAY_ERR_WOULDBLOCK : WSLAY_ERR_CALLBACK_FAILURE);
    return -1;
}

static ssize_t receive(wslay_event_context_ptr framing, uint8_t *out, size_t room, int flags, void *owner)
{
    struct viewer *viewer = owner;
    size_t length = viewer->early.length < room ? viewer->early.length : room;

    if (length > 0) {
        memcpy(out, viewer->early.data, length);
        buf_drop_front(&viewer->early, length);
        return (ssize_t)length;
    }
    /* Read once for each event, or a peer that never stops sending would keep the loop to itself. */
    if (viewer->has_read_socket) {
        errno = EAGAIN;
        return io_result(framing, -1);
    }
    viewer->has_read_socket = true;
    return io_result(framing, recv(viewer->fd, out, room, 0));
}

static ssize_t transmit(wslay_event_context_ptr framing, const uint8_t *data, size_t length, int flags, void *owner)
{
    struct viewer *viewer = owner;
    ssize_t sent = send(viewer->fd, data, length, MSG_NOSIGNAL | (flags & WSLAY_MSG_MORE ? MSG_MORE : 0));

    if (sent > 0 && viewer->secret)
        viewer->active_ms = clock_ms();
    return io_result(framing, sent);
}

/* The three strings must need no escaping in JSON. */
static void refuse(struct viewer *viewer, int close_code, const char *code, const char *reason_code,
                   const char *message)
{
    AUTO_FREE char *error =
        mem_printf("{\"type\": \"error\", \"error\": {\"code\": \"%s\", \"reason_code\": \"%s\", \"message\": \"%s\"}}",
                   code, reason_code, message);

    viewer_send(viewer, span_of(error));
    viewer->close_code = close_code;
    viewer->active_ms = clock_ms();
}

static void refuse_credential(struct viewer *viewer)
{
    refuse(viewer, CLOSE_UNAUTHORIZED, "unauthorized", "credential_required",
           "the first message must be the credential, and come within 10 s");
}

static void refuse_over_share(struct viewer *viewer)
{
    refuse(viewer, CLOSE_OVER_SHARE, "limit_reached", "too_many_connections",
           "you have your share of the bridge's connections or memory");
}

void viewer_identify(struct viewer *viewer)
{
    if (!viewer->holding.share->principal_id[0] && holding_identify(&viewer->holding, viewer->secret) &&
        holding_is_one_too_many(&viewer->holding))
        refuse_over_share(viewer);
}

static void on_input_answered(void *owner, struct span refusal)
{
    struct viewer *viewer = owner;
    bool was_ready = viewer_is_ready(viewer);

    viewer_send(viewer, refusal);
    viewer_flush(viewer);
    if (!was_ready && !viewer->ended && viewer_is_ready(viewer))
        viewer->events->ready(viewer->owner);
}

static void take_input(struct viewer *viewer, struct span message)
{
    if (!typing_is_input(message))
        return;
    if (!viewer->typing)
        viewer->typing = typing_open(viewer->db_pool, viewer->holding.shares, viewer->run_id, viewer->secret,
                                     on_input_answered, viewer);
    typing_add(viewer->typing, message);
}

static void on_frame(wslay_event_context_ptr framing, const struct wslay_event_on_frame_recv_start_arg *frame,
                     void *owner)
{
    struct viewer *viewer = owner;

    if (!wslay_is_ctrl_frame(frame->opcode))
        viewer->unread_bytes += MIN(frame->payload_length, TYPING_MESSAGE_MAX_BYTES) + FRAGMENT_BYTES;
}

static void on_message(wslay_event_context_ptr framing, const struct wslay_event_on_msg_recv_arg *message, void *owner)
{
    struct viewer *viewer = owner;
    struct span text = message->msg ? (struct span){(const char *)message->msg, message->msg_length} : span_of("");

    if (!wslay_is_ctrl_frame(message->opcode))
        viewer->unread_bytes = 0;
    if (wslay_is_ctrl_frame(message->opcode) || viewer->close_code)
        return;
    if (viewer->secret) {
        take_input(viewer, text);
        return;
    }
    viewer->secret = envelope_first_message(text);
    wslay_event_config_set_max_recv_msg_length(framing, TYPING_MESSAGE_MAX_BYTES);
    viewer_identify(viewer);
    if (viewer->secret)
        viewer->events->ready(viewer->owner);
    else
        refuse_credential(viewer);
}

bool viewer_is_ready(const struct viewer *viewer)
{
    return viewer->secret && !viewer->close_code && !wslay_event_want_write(viewer->framing) &&
           wslay_event_get_write_enabled(viewer->framing);
}

void viewer_send(struct viewer *viewer, struct span lines)
{
    for (struct span line; span_next_line(&lines, &line);)
        wslay_event_queue_msg(viewer->framing,
                              &(struct wslay_event_msg){WSLAY_TEXT_FRAME, (const uint8_t *)line.data, line.length});
}

static void on_socket(uv_poll_t *poll, int status, int events)
{
    struct viewer *viewer = (struct viewer *)poll;
    bool was_behind = wslay_event_want_write(viewer->framing);

    viewer->has_read_socket = false;
    if (status < 0 || ((events & UV_READABLE) && wslay_event_recv(viewer->framing) < 0)) {
        viewer_end(viewer);
        return;
    }
    viewer_flush(viewer);
    if (was_behind && !viewer->ended && viewer_is_ready(viewer))
        viewer->events->ready(viewer->owner);
}

/* Output is queued only if there is room for it, so what can take a viewer past its share is its client's input. */
static void count_bytes(struct viewer *viewer)
{
    size_t input = viewer->unread_bytes, output = wslay_event_get_queued_msg_length(viewer->framing);

    if (input > SMALL_BYTES &&
        (viewer->close_code || input > MOST_UNREAD_BYTES || !holding_has_room(&viewer->holding, input + output))) {
        if (!viewer->close_code)
            refuse_over_share(viewer);
        wslay_event_shutdown_read(viewer->framing);
    }
    holding_set(&viewer->holding, input + output);
}

void viewer_flush(struct viewer *viewer)
{
    wslay_event_context_ptr framing = viewer->framing;
    int result;

    if (viewer->ended)
        return;
    result = wslay_event_send(framing);
    count_bytes(viewer);
    /* wslay sends a close frame ahead of queued messages, so it is queued only when they have gone. */
    if (result == 0 && viewer->close_code && !wslay_event_want_write(framing) &&
        wslay_event_queue_close(framing, (uint16_t)viewer->close_code, NULL, 0) == 0)
        result = wslay_event_send(framing);
    if (result < 0 || !(wslay_event_want_read(framing) || wslay_event_want_write(framing)))
        viewer_end(viewer);
    else if (wslay_event_want_write(framing)) /* it is not read from, since each ping would queue another pong */
        uv_poll_start(&viewer->poll, UV_WRITABLE, on_socket);
    else
        uv_poll_start(&viewer->poll, typing_is_full(viewer->typing) ? 0 : UV_READABLE, on_socket);
}

void viewer_check_timeouts(struct viewer *viewer)
{
    int64_t quiet_ms = clock_ms() - viewer->active_ms;

    if (quiet_ms > STALLED_MS ||
        (viewer->close_code && quiet_ms > CREDENTIAL_MS && !wslay_event_want_write(viewer->framing))) {
        viewer_end(viewer);
        return;
    }
    if (!viewer->secret && !viewer->close_code && quiet_ms > CREDENTIAL_MS)
        refuse_credential(viewer);
    else if (viewer_is_ready(viewer) && quiet_ms > PING_MS)
        wslay_event_queue_msg(viewer->framing, &(struct wslay_event_msg){.opcode = WSLAY_PING});
    else
        return;
    viewer_flush(viewer);
}

static const char *cursor_of(struct MHD_Connection *connection)
{
    const char *cursor = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "cursor");

    return cursor ? cursor : FIRST_CURSOR;
}

struct viewer *viewer_new(struct server *server, struct db_pool *db_pool, struct shares *shares,
                          struct MHD_Connection *connection, const char *run_id, struct span early, int fd,
                          struct MHD_UpgradeResponseHandle *upgrade)
{
    static const struct wslay_event_callbacks callbacks = {.recv_callback = receive,
                                                           .send_callback = transmit,
                                                           .on_frame_recv_start_callback = on_frame,
                                                           .on_msg_recv_callback = on_message};
    const char *authorization = server_header(connection, "Authorization");
    struct viewer *viewer = mem_zeroed(sizeof *viewer);

    *viewer =
        (struct viewer){.server = server, .db_pool = db_pool, .upgrade = upgrade, .fd = fd, .active_ms = clock_ms()};
    text_copy(viewer->run_id, sizeof viewer->run_id, run_id);
    text_copy(viewer->cursor, sizeof viewer->cursor, cursor_of(connection));
    viewer->secret = authorization ? envelope_first_message(span_of(authorization)) : NULL;
    holding_open(&viewer->holding, shares);
    if (early.length > 0)
        buf_add(&viewer->early, early);
    if (wslay_event_context_server_init(&viewer->framing, &callbacks, viewer) != 0)
        mem_checked(NULL);
    wslay_event_config_set_max_recv_msg_length(viewer->framing,
                                               viewer->secret ? TYPING_MESSAGE_MAX_BYTES : 2UL * SECRET_MAX_BYTES);
    peer_expect_within(peer_of(connection), 0);
    return viewer;
}

void viewer_start(struct viewer *viewer, uv_loop_t *loop, const struct viewer_events *events, void *owner)
{
    viewer->events = events;
    viewer->owner = owner;
    viewer_identify(viewer);
    uv_poll_init(loop, &viewer->poll, viewer->fd);
    on_socket(&viewer->poll, 0, UV_READABLE);
}

struct reply viewer_handshake(struct MHD_Connection *connection, MHD_UpgradeHandler upgraded, void *owner)
{
    const char *upgrade = server_header(connection, "Upgrade"), *key = server_header(connection, "Sec-WebSocket-Key");
    AUTO_FREE char *challenge = mem_printf("%s" HANDSHAKE_GUID, key ? key : "");
    AUTO_FREE char *accept = crypto_sha1_base64(span_of(challenge));
    struct reply reply = {MHD_HTTP_SWITCHING_PROTOCOLS, NULL};

    if (!upgrade || strcasecmp(upgrade, "websocket") != 0 || !key ||
        !span_is(span_of(server_header(connection, "Sec-WebSocket-Version")), "13"))
        return reply_failure(MHD_HTTP_BAD_REQUEST, "websocket_required", "this route is a WebSocket, of version 13");
    if (!envelope_is_cursor(cursor_of(connection)))
        return reply_failure(MHD_HTTP_BAD_REQUEST, "bad_cursor", "that is not a cursor");
    reply.response = mem_checked(MHD_create_response_for_upgrade(upgraded, owner));
    MHD_add_response_header(reply.response, "Upgrade", "websocket");
    MHD_add_response_header(reply.response, "Sec-WebSocket-Accept", accept);
    return reply;
}
