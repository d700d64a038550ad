/* One WebSocket that follows one run. wslay does the framing. */
#pragma once

#include "bridge/envelope.h"
#include "bridge/reply.h"
#include "bridge/server.h"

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
    struct MHD_UpgradeResponseHandle *upgrade;
    wslay_event_context_ptr framing;
    int fd;
    struct buf early; /* what came with the handshake */

    char run_id[UUID_SIZE], cursor[CURSOR_SIZE], state[VIEWER_STATE_SIZE];
    char *secret;     /* NULL until it has been given */
    int64_t since_ms; /* when it last made progress, or was last pinged */
    int close_code;   /* to be sent once all before it has been; 0 while it is open */
    bool held;        /* by a round of the feeds, which frees it if it has ended meanwhile */
    bool ended, has_read;
};

/* Answers a request for a stream: with an error, or with a 101 after which libmicrohttpd calls upgraded(owner). */
struct reply viewer_handshake(struct MHD_Connection *connection, MHD_UpgradeHandler upgraded, void *owner);

/* Takes over an upgraded connection. The last three arguments are what libmicrohttpd gave that handler. */
struct viewer *viewer_new(struct server *server, struct MHD_Connection *connection, const char *run_id,
                          struct span early, int fd, struct MHD_UpgradeResponseHandle *upgrade);

/* Begins to read from the socket. Either event may come before this returns. */
void viewer_start(struct viewer *viewer, uv_loop_t *loop, const struct viewer_events *events, void *owner);

/* Whether it has taken all that it was sent, and can be sent more. A slow one is simply not read for. */
bool viewer_is_ready(const struct viewer *viewer);

/* Queues each line as a message. */
void viewer_send(struct viewer *viewer, struct span lines);

/* Writes what it can. The viewer may end. */
void viewer_flush(struct viewer *viewer);

/* Pings it, or ends it if it is stalled or has given no credential in time. */
void viewer_tend(struct viewer *viewer);

/* Closes the socket. The viewer is freed later, and not while it is held; call this again after letting it go. */
void viewer_end(struct viewer *viewer);
