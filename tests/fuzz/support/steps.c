#include "steps.h"

#include "fuzz.h"

#include <stdlib.h>

struct frame step_take(struct span *rest)
{
    uint8_t type = fuzz_byte(rest);
    size_t low = fuzz_byte(rest);
    struct span payload = fuzz_take(rest, low | (size_t)fuzz_byte(rest) << 8);

    return (struct frame){type, {fuzz_exact_copy(payload), payload.length}};
}

void step_free(struct frame *step)
{
    free((char *)step->payload.data);
}

void step_put_filled(struct buf *out, unsigned type, struct span head, char filler, size_t count)
{
    size_t length = head.length + count;

    CHECK(length <= STEP_MAX_BYTES);
    buf_append(out, (uint8_t[]){(uint8_t)type, (uint8_t)length, (uint8_t)(length >> 8)}, 3);
    buf_add(out, head);
    fuzz_put_filler(out, filler, count);
}

void step_put(struct buf *out, unsigned type, struct span payload)
{
    step_put_filled(out, type, payload, 0, 0);
}

void step_put_bulk(struct buf *out, unsigned type, size_t bytes)
{
    for (size_t length; bytes > 0; bytes -= length) {
        length = bytes < STEP_MAX_BYTES ? bytes : STEP_MAX_BYTES;
        step_put_filled(out, type, span_of(""), 'x', length);
    }
}

void step_put_exit(struct buf *out, unsigned type, int32_t wait_status)
{
    struct frame_exit head = {wait_status, 1024};

    step_put(out, type, SPAN_OF_STRUCT(head));
}

void step_put_change(struct buf *out, struct frame_change head, const char *path, const char *content)
{
    AUTO_BUF payload = {0};

    buf_add(&payload, SPAN_OF_STRUCT(head));
    buf_add(&payload, span_of(path));
    step_put(out, FRAME_CHANGE, buf_span(&payload));
    if (content)
        step_put(out, FRAME_DATA, span_of(content));
}
