/* All that the bridge and SQL say to each other about one request: from the check of its head, to its answer. */
#pragma once

#include "bridge/archive.h"
#include "bridge/db_pool.h"
#include "bridge/reply.h"
#include "bridge/waits.h"

/* What all exchanges share. */
struct exchange_context {
    uv_loop_t *loop;
    struct shares *shares;
    struct db_pool *db_pool;
    struct waits *waits;
    bool serving;  /* false once the bridge has been told to stop */
    int unpacking; /* exchanges whose archives a thread is opening */
};

/* None of these comes from within one of the functions below, but for "answered". */
struct exchange_events {
    /* The head has passed its checks, and there is room for the body. */
    void (*accepted)(void *owner);
    /* JSON on one line, to be sent ahead of the answer. */
    void (*progressed)(void *owner, struct span json);
    /* Comes once, and last. The owner takes the reply. body is what SQL gave it, and lasts only during the call. */
    void (*answered)(void *owner, struct reply reply, struct span body);
};

struct exchange {
    struct db_pool_call call; /* first, so that the call can be cast to the exchange */
    struct wait wait;
    struct holding holding;
    struct exchange_context *context;
    const struct exchange_events *events;
    void *owner;

    cJSON *envelope;
    char *envelope_text; /* as it was printed for the call */
    struct buf body;
    size_t stated_bytes; /* of a body that is not to be read until the head has been checked */
    size_t room;         /* for the answer, if SQL has asked for more than is usual */
    bool is_checked, is_waiting;
    bool is_abandoned; /* the client has hung up */
    int retries;

    uv_work_t unpacking;
    struct buf archives, unpacked;
    struct archive_limits archive_limits;
    bool has_unpacked_all;
};

/* Takes the envelope. */
void exchange_open(struct exchange *exchange, struct exchange_context *context, cJSON *envelope,
                   const struct exchange_events *events, void *owner);

/* Has SQL check the credential, the route and the size, before a body of this size is read. */
void exchange_check_head(struct exchange *exchange, size_t stated_bytes);

/* Adds to the body. False if that would be more than was stated, and there is no room for it. */
bool exchange_receive(struct exchange *exchange, struct span bytes);

/* Sends the request, once its body is whole. */
void exchange_start(struct exchange *exchange);

/* Says that the client has gone. The answer still comes, but perhaps sooner. */
void exchange_abandon(struct exchange *exchange);

/* Only while it is neither checking its head, nor started and unanswered. */
void exchange_close(struct exchange *exchange);
