/*
 * An input as a list of steps: a byte for the type, two for the length, and the payload. Any bytes are such a list,
 * so a mutation is never wasted on the framing. A frame's step has the frame's own type.
 */
#pragma once

#include "executor/engine/frames.h"

#define STEP_MAX_BYTES 65535

/* A step owns its payload, which has nothing after it. */
#define AUTO_STEP __attribute__((cleanup(step_free))) struct frame

struct frame step_take(struct span *rest);
void step_free(struct frame *step);

void step_put(struct buf *out, unsigned type, struct span payload);

/* The payload is the head, and then count of the filler. */
void step_put_filled(struct buf *out, unsigned type, struct span head, char filler, size_t count);

/* As many steps as it takes to carry that many bytes. */
void step_put_bulk(struct buf *out, unsigned type, size_t bytes);

void step_put_exit(struct buf *out, unsigned type, int32_t wait_status);

/* A FRAME_CHANGE and, unless content is NULL, a FRAME_DATA. */
void step_put_change(struct buf *out, struct frame_change head, const char *path, const char *content);
