/*
 * The worker process: one thread, one event loop.
 *
 *   PostgreSQL --claims--> queue --> execution --frames--> container (runner, then the user's program)
 *        ^                              |    <--frames--       ^
 *        +--- store <-- output, result +                     pool
 *
 * Bytes from a container pass through engine/frames, stages, changes, output and grade, and nothing else.
 */
#pragma once

#include "executor/canary/decoys.h"
#include "executor/capacity.h"
#include "executor/execution.h"
#include "executor/image_switch.h"
#include "executor/packages/layers.h"
#include "executor/pool.h"
#include "executor/queue.h"
#include "executor/reap_timer.h"
#include "executor/store.h"

struct worker {
    const struct config *config;
    const char *database_url;
    uv_loop_t *loop;
    struct host host;
    struct decoys decoys;
    struct image_switch image_switch;
    struct reap_timer reap_timer;
    struct pool *pool;
    struct layers *layers;
    struct queue *queue;
    struct store *store;
    struct ticket_keys keys;
    struct builds builds;
    TAILQ_HEAD(, execution) executions;
    uv_timer_t sampler;
    uv_idle_t after_events;
    uv_poll_t health;
    uv_signal_t signals[2];
    int64_t pool_hits, pool_misses;
    int64_t foreign_schema;   /* the version that the database has been migrated to, if that is not ours */
    int64_t resting_until_ms; /* it claims nothing before this */
    bool draining, signalled;
    bool quarantined; /* the canary found a breach: it takes no work until it is restarted */
};

/* Runs until a first SIGTERM or SIGINT has drained the worker, or a second has stopped it. */
int worker_run(const struct config *config, const char *database_url, struct error *err);

/* Takes no more work, and stops once it has none. */
void worker_drain(struct worker *worker, const char *remark);

/* An execution has come, ended or gone. What follows from that is done once the current events are handled. */
void worker_changed(struct worker *worker);
