/* One WebSocket that follows one run. wslay does the framing. */
#pragma once

#include "bridge/envelope.h"
#include "bridge/reply.h"
#include "bridge/server.h"
#include "bridge/typing.h"

#include <sys/queue.h>
#include <wslay/wslay.h>

#define VIEWER_STATE_SIZE 96

struct viewer;

struct viewer_events {
    /* viewer_is_ready has become true. */
    void (*ready)(void *owner);
    /* Called once. The owner must take the viewer off its list. */
    void (*ended)(void *owner, struct viewer *viewer);
};

struct viewer {
    uv_poll_t poll; /* first, so that libuv's handle can be cast to the viewer */
    TAILQ_ENTRY(viewer) link;
    const struct viewer_events *events;
    void *owner;
    struct server *server;
    struct db_pool *db_pool;
    struct holding holding;
    size_t unread_bytes;   /* of a message from the client that is not yet whole */
    size_t wanted_bytes;   /* of messages for which its share had no room; 0 if there are none */
    struct typing *typing; /* NULL until the client has sent input */
    struct MHD_UpgradeResponseHandle *upgrade;
    wslay_event_context_ptr framing;
    int fd;
    struct buf early; /* bytes that arrived with the handshake, and are not yet read */

    char run_id[UUID_SIZE], cursor[CURSOR_SIZE], state[VIEWER_STATE_SIZE];
    char *secret;      /* the client's credential; NULL until it has been given */
    int64_t active_ms; /* when it was opened, refused or last written to */
    int close_code;    /* to be sent after the queued messages; 0 while it is open */
    bool in_round;     /* a round of feeds.c points to it, so it cannot be freed yet */
    bool ended, has_read_socket;
};

/* Answers a request for a stream: with an error, or with a 101 after which libmicrohttpd calls upgraded(owner). */
struct reply viewer_handshake(struct MHD_Connection *connection, MHD_UpgradeHandler upgraded, void *owner);

/* Takes over an upgraded connection. The last three arguments are what libmicrohttpd gave that handler. */
struct viewer *viewer_new(struct server *server, struct db_pool *db_pool, struct shares *shares,
                          struct MHD_Connection *connection, const char *run_id, struct span early, int fd,
                          struct MHD_UpgradeResponseHandle *upgrade);

/* Begins to read from the socket. Either event may come before this returns. */
void viewer_start(struct viewer *viewer, uv_loop_t *loop, const struct viewer_events *events, void *owner);

/*
 * Whether it has a credential, and its socket has taken all that was queued. Output is fetched only for viewers that
 * are ready, so a slow one costs no memory and holds up nobody.
 */
bool viewer_is_ready(const struct viewer *viewer);

/* Moves it to its principal's share, if that is known. If the share is used up, the next flush refuses the viewer. */
void viewer_identify(struct viewer *viewer);

/* Queues each line as a message. */
void viewer_send(struct viewer *viewer, struct span lines);

/* Writes as much as the socket takes. This may end the viewer. */
void viewer_flush(struct viewer *viewer);

/* Pings a quiet viewer, refuses one that gave no credential in time, and ends one that has stalled. */
void viewer_check_timeouts(struct viewer *viewer);

/* Closes the socket and frees the viewer. While in_round is set it only marks it ended: call it again afterwards. */
void viewer_end(struct viewer *viewer);
