/* The worker's end of the runner's protocol. Bytes from a container are hostile. */
#pragma once

#include "common/buf.h"
#include "runner/protocol.h"

struct frame {
    uint32_t type;
    struct span payload;
};

/* Appends a frame whose payload is the parts, one after another. */
void frame_put(struct buf *out, enum frame_type type, const struct span *parts, size_t count);

/* Appends a command, whose environment is the one that all have and then these variables. Fills in head.argc. */
void frame_put_command(struct buf *frames, enum frame_type type, const struct strings *argv,
                       const struct strings *variables, struct frame_command head);

/* Takes a frame from the front of *rest. Returns 1, 0 if it has not all come, or -1 if it is too long. */
int frame_take(struct span *rest, struct frame *out);

/* Takes a fixed-size head from the front of a payload. False if the payload is shorter. */
bool frame_head(struct frame *frame, void *head, size_t size);

/* A FRAME_CHANGE, taken apart. The spans point into its payload. */
struct change_frame {
    struct frame_change head;
    struct span origin, hard_link, target, path;
};

/* False if its kind is unknown, or a length is wrong or past its limit. */
bool frame_read_change(struct frame frame, struct change_frame *out);

#define SPAN_OF_STRUCT(value) ((struct span){(const char *)&(value), sizeof(value)})
