/*
 * Each principal's share of the bridge: of its clients' connections, of its memory, and (in db_pool.c) of its
 * connections to the database. A principal may take more of each only while it then holds no more than is left for the
 * others.
 *
 * SQL says whose a secret is, and the bridge remembers that. It decides only whose share a request takes from, never
 * what the request may do. All that are not known yet have one share between them.
 */
#pragma once

#include "common/config.h"
#include "common/crypto.h"

#include <sys/queue.h>
#include <uv.h>

/* There is always room for a body or an answer of this size. */
#define SMALL_BYTES ((size_t)16 << 10)

struct share {
    TAILQ_ENTRY(share) link;
    char principal_id[UUID_SIZE]; /* "" for those that are not known */
    int holdings;
    size_t bytes;

    /* For db_pool.c */
    int calls, large_calls; /* that are with the database */
    uint64_t last_turn;
};

/* What one request or socket holds of a share. */
struct holding {
    TAILQ_ENTRY(holding) link; /* while it waits for room */
    struct shares *shares;
    struct share *share;
    size_t bytes, wanted_bytes;
    int64_t until_ms;
    void (*done)(void *owner, bool has_room); /* NULL unless it is waiting */
    void *owner;
};

struct shares *shares_open(uv_loop_t *loop, const struct config *config);

/* With a NULL principal, forgets the secret. */
void shares_remember(struct shares *shares, const char *secret, const char *principal_id);

/* Tells all that wait for room that there is none. */
void shares_end_waits(struct shares *shares);

/* Every holding must have been closed, or never be used again. */
void shares_close(struct shares *shares);

/* It begins in the share of those that are not known, with no bytes. */
void holding_open(struct holding *holding, struct shares *shares);

/* Moves it to the share of the secret's principal, if that is known. Returns whether it is in a principal's. */
bool holding_identify(struct holding *holding, const char *secret);

/* Whether its principal, counting this, has more than its share of bridge_connections. */
bool holding_is_one_too_many(const struct holding *holding);

/* Whether it may hold this many bytes, in place of those that it has. */
bool holding_has_room(const struct holding *holding, size_t bytes);

/* Counts this many bytes as its own, whether there is room or not. */
void holding_set(struct holding *holding, size_t bytes);

/* Calls done, later, once it has been given the bytes or has waited too long for them. */
void holding_wait(struct holding *holding, size_t bytes, void (*done)(void *owner, bool has_room), void *owner);

/* Has a holding that is waiting be told, soon, that there is no room. */
void holding_give_up(struct holding *holding);

/* Gives up all that it holds, and puts it back among those that are not known. */
void holding_release(struct holding *holding);

/* Gives up all that it holds or waits for, for good. */
void holding_close(struct holding *holding);
