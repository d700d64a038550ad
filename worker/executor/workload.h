/*
 * The executions that a worker holds, and what they share. The modules that work on executions take this, and reach
 * the worker and its store only through the events.
 */
#pragma once

#include "executor/builds.h"
#include "executor/packages/layers.h"
#include "executor/pool.h"
#include "executor/ticket.h"

struct workload_events {
    /* An execution has output or a result to store. Unless it is urgent, it may wait a moment for more. */
    void (*storable)(void *owner, bool urgent);
    /* An execution has come, ended or gone, or has finished a compile: others may now be able to start. */
    void (*changed)(void *owner);
};

/* What one principal has of the workload. shares.h keeps the figures. */
struct share {
    TAILQ_ENTRY(share) link;
    char principal_id[UUID_SIZE];
    int users; /* the executions that point to it */

    /* As of the last shares_count. An idle session is in none of the counts. */
    int in_slots;    /* executions that have not ended */
    int waiting;     /* executions that lack only their files, a core or memory */
    int started;     /* those that have a sandbox */
    int busy;        /* of those, the ones that are not asleep */
    int64_t used_mb; /* by all that have started, and by its sessions */
    size_t bytes;

    /* For store.c */
    size_t batch_bytes;
    uint64_t last_turn;
};

#define RECENT_ENDS 64

struct workload {
    TAILQ_HEAD(, execution) executions; /* oldest first */
    TAILQ_HEAD(, share) shares;         /* one for each principal that has any */
    struct host *host;
    struct pool *pool;
    struct layers *layers;
    struct builds builds;
    struct file_cache files;
    struct ticket_keys keys;
    int64_t pool_hits, pool_misses;
    int64_t no_claims_until_ms;
    int64_t in_touch_until_ms;        /* when the worker's lease runs out, unless the database renews it */
    bool input_likely;                /* an interactive run may have input waiting */
    int64_t ended_at_ms[RECENT_ENDS]; /* when the latest executions ended, as a ring */
    size_t ends;
    int64_t full_claims; /* how many in a row have got all that they asked for; from two on, the queue has a backlog */
    bool draining;       /* it takes no more work, and stops once it has none */
    bool quarantined;    /* the canary found a breach: it takes no work until it is restarted */
    const struct workload_events *events;
    void *owner;
};

/* A principal's share, which lasts until each execution that holds it has released it. share may be NULL. */
struct share *workload_hold_share(struct workload *workload, const char *principal_id);
void workload_release_share(struct workload *workload, struct share *share);

static inline bool workload_has_backlog(const struct workload *workload)
{
    return workload->full_claims >= 2;
}
