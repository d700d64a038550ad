#include "actions.h"

#include "fuzz.h"

#include <stdlib.h>

struct frame action_take(struct span *rest)
{
    uint8_t type = fuzz_byte(rest);
    size_t low = fuzz_byte(rest);
    struct span payload = fuzz_take(rest, low | (size_t)fuzz_byte(rest) << 8);

    return (struct frame){type, {fuzz_exact_copy(payload), payload.length}};
}

void action_free(struct frame *action)
{
    free((char *)action->payload.data);
}

void action_put_filled(struct buf *out, unsigned type, struct span head, char filler, size_t count)
{
    size_t length = head.length + count;

    CHECK(length <= ACTION_MAX_BYTES);
    buf_append(out, (uint8_t[]){(uint8_t)type, (uint8_t)length, (uint8_t)(length >> 8)}, 3);
    buf_add(out, head);
    fuzz_put_filler(out, filler, count);
}

void action_put(struct buf *out, unsigned type, struct span payload)
{
    action_put_filled(out, type, payload, 0, 0);
}

void action_put_bulk(struct buf *out, unsigned type, size_t bytes)
{
    for (size_t length; bytes > 0; bytes -= length) {
        length = bytes < ACTION_MAX_BYTES ? bytes : ACTION_MAX_BYTES;
        action_put_filled(out, type, span_of(""), 'x', length);
    }
}

void action_put_exit(struct buf *out, unsigned type, int32_t wait_status)
{
    struct frame_exit head = {.wait_status = wait_status, .max_rss_kb = 1024};

    action_put(out, type, SPAN_OF_STRUCT(head));
}

void action_put_change(struct buf *out, struct frame_change head, const char *path, const char *content)
{
    AUTO_BUF payload = {0};

    buf_add(&payload, SPAN_OF_STRUCT(head));
    buf_add(&payload, span_of(path));
    action_put(out, FRAME_CHANGE, buf_span(&payload));
    if (content)
        action_put(out, FRAME_DATA, span_of(content));
}
