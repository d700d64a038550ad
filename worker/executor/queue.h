/*
 * The worker's side of the queue: claims, the heartbeat that renews its lease, and ticket keys. They share one
 * connection and take turns, so a heartbeat's list of attempts never misses one that a claim has just returned.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct queue;
struct worker;

struct queue *queue_open(struct worker *worker, int64_t lease_ms);

bool queue_holds_lease(const struct queue *queue);

/* There may be work that no notification has announced. */
void queue_hint(struct queue *queue);

/* Does whatever is due, if the connection is free. */
void queue_advance(struct queue *queue);

void queue_close(struct queue *queue);
