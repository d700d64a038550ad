/*
 * An input as a list of actions: a byte for the type, two for the length, and the payload. Any bytes are such a list,
 * so a mutation is never wasted on the framing. A frame's action has the frame's own type.
 */
#pragma once

#include "executor/engine/frames.h"

#define ACTION_MAX_BYTES 65535

/* An action owns its payload, which has nothing after it. */
#define AUTO_ACTION __attribute__((cleanup(action_free))) struct frame

struct frame action_take(struct span *rest);
void action_free(struct frame *action);

void action_put(struct buf *out, unsigned type, struct span payload);

/* The payload is the head, and then count of the filler. */
void action_put_filled(struct buf *out, unsigned type, struct span head, char filler, size_t count);

/* As many actions as it takes to carry that many bytes. */
void action_put_bulk(struct buf *out, unsigned type, size_t bytes);

void action_put_exit(struct buf *out, unsigned type, int32_t wait_status);

/* A FRAME_CHANGE and, unless content is NULL, a FRAME_DATA. */
void action_put_change(struct buf *out, struct frame_change head, const char *path, const char *content);
