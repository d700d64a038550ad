/*
 * The worker's side of the queue: claims, their large files and live input, the heartbeat that renews its lease, and
 * ticket keys. They share one connection and take turns, so a heartbeat's list of attempts never misses one that a
 * claim has just returned.
 */
#pragma once

#include "executor/image_switch.h"

struct queue;

/* Gets the workload's owner, and an answer of runmoat_worker.heartbeat. */
typedef void queue_heartbeat_handler(void *owner, const cJSON *answer);

struct queue *queue_open(struct workload *workload, const struct registration *registration,
                         struct image_switch *image_switch, int64_t lease_ms, queue_heartbeat_handler *on_answer);

/* False from shortly before the database may give this worker's attempts to another. */
bool queue_holds_lease(const struct queue *queue);

/* There may be work that no notification has announced; with makes_newcomer, even for a worker that is full. */
void queue_hint(struct queue *queue, bool makes_newcomer);

/* Does whatever is due, if the connection is free. */
void queue_advance(struct queue *queue);

void queue_close(struct queue *queue);
