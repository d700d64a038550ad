#include "executor/engine/frames.h"

#include <string.h>

static const char *const common_environment[] = {COMMON_ENVIRONMENT};

void frame_put(struct buf *out, enum frame_type type, const struct span *parts, size_t count)
{
    struct frame_header header = {type, 0};

    for (size_t i = 0; i < count; i++)
        header.length += (uint32_t)parts[i].length;
    buf_append(out, &header, sizeof header);
    for (size_t i = 0; i < count; i++)
        buf_add(out, parts[i]);
}

void frame_put_command(struct buf *frames, enum frame_type type, const struct strings *argv,
                       const struct strings *variables, struct frame_command head)
{
    AUTO_BUF words = {0};

    head.argc = argv->count;
    for (size_t i = 0; i < argv->count; i++)
        buf_append(&words, argv->items[i], strlen(argv->items[i]) + 1);
    for (size_t i = 0; i < COUNT(common_environment); i++)
        buf_append(&words, common_environment[i], strlen(common_environment[i]) + 1);
    for (size_t i = 0; i < variables->count; i++)
        buf_append(&words, variables->items[i], strlen(variables->items[i]) + 1);
    frame_put(frames, type, (struct span[]){SPAN_OF_STRUCT(head), buf_span(&words)}, 2);
}

int frame_take(struct span *rest, struct frame *out)
{
    struct frame_header header;
    size_t size;

    if (rest->length < sizeof header)
        return 0;
    memcpy(&header, rest->data, sizeof header);
    if (header.length > FRAME_MAX_BYTES)
        return -1;
    size = sizeof header + header.length;
    if (rest->length < size)
        return 0;
    *out = (struct frame){header.type, {rest->data + sizeof header, header.length}};
    *rest = (struct span){rest->data + size, rest->length - size};
    return 1;
}

bool frame_head(struct frame *frame, void *head, size_t size)
{
    if (frame->payload.length < size)
        return false;
    memcpy(head, frame->payload.data, size);
    frame->payload = (struct span){frame->payload.data + size, frame->payload.length - size};
    return true;
}

static bool take_text(struct frame *frame, size_t length, size_t most, struct span *out)
{
    if (length > most || length > frame->payload.length)
        return false;
    *out = (struct span){frame->payload.data, length};
    frame->payload = (struct span){frame->payload.data + length, frame->payload.length - length};
    return true;
}

bool frame_read_change(struct frame frame, struct change_frame *out)
{
    return frame_head(&frame, &out->head, sizeof out->head) && out->head.kind < CHANGE_KINDS &&
           take_text(&frame, out->head.origin_length, WORKSPACE_PATH_MAX, &out->origin) &&
           take_text(&frame, out->head.hard_link_length, WORKSPACE_PATH_MAX, &out->hard_link) &&
           take_text(&frame, out->head.target_length, LINK_TARGET_MAX, &out->target) &&
           take_text(&frame, frame.payload.length, WORKSPACE_PATH_MAX, &out->path);
}
