#include "executor/changes.h"

#include "common/files.h"
#include "common/text.h"
#include "executor/batch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void refuse(struct change *change, const char *code, char *sentence)
{
    change->refusal_code = code;
    change->refusal = sentence;
}

/* Does nothing for a kind of change that is accepted. */
static void refuse_for_kind(struct change *change, uint32_t kind, const struct limits *limits)
{
    if (kind == CHANGE_LINK)
        refuse(change, "link", mem_string("It is a symbolic link, and links are never followed."));
    else if (kind == CHANGE_SPECIAL)
        refuse(change, "not_a_file", mem_string("It is a pipe, a socket or a device, not a file."));
    else if (kind == CHANGE_TOO_DEEP)
        refuse(change, "path_too_long",
               mem_printf("It goes past the limit of %d levels or %d bytes in a path.", WORKSPACE_DEPTH_MAX,
                          WORKSPACE_PATH_MAX));
    else if (kind == CHANGE_TOO_LARGE)
        refuse(change, "over_files_bytes",
               mem_printf("It would take the changed files past the limit of %" PRId64 " bytes (files_bytes).",
                          limits->files_bytes));
    else if (kind == CHANGE_TOO_MANY)
        refuse(change, "over_files_count",
               mem_printf("It and any further ones are past the limit of %" PRId64 " changed files (files_count).",
                          limits->files_count));
}

static bool begin_change(struct changes *changes, struct frame frame, const struct limits *limits)
{
    struct frame_change head;
    struct change *change;

    /* Only a path that is written or deleted must be well formed: a refused one may have been cut off mid-name. */
    if (!frame_head(&frame, &head, sizeof head) || head.kind >= CHANGE_KINDS ||
        frame.payload.length > WORKSPACE_PATH_MAX || (head.kind <= CHANGE_DELETED && !path_stays_inside(frame.payload)))
        return false;
    changes->items = mem_checked(reallocarray(changes->items, changes->count + 1, sizeof *changes->items));
    change = &changes->items[changes->count++];
    *change = (struct change){.deleted = head.kind == CHANGE_DELETED, .executable = head.executable != 0};
    refuse_for_kind(change, head.kind, limits);
    text_repair(&change->path, frame.payload, true);
    if (head.kind == CHANGE_WRITTEN && !text_is_plain(frame.payload))
        refuse(change, "bad_name", mem_string("Its name has a control character, or is not UTF-8."));
    changes->refused += change->refusal != NULL;
    return true;
}

/* Beyond files_count, the runner may report each of the job's files as deleted, and one more path as too many. */
bool changes_add(struct changes *changes, struct frame frame, const struct limits *limits, size_t given)
{
    if (frame.type == FRAME_CHANGE)
        return changes->count <= (size_t)limits->files_count + given && begin_change(changes, frame, limits);
    changes->bytes += frame.payload.length;
    if (changes->count == 0 || changes->bytes > (size_t)limits->files_bytes)
        return false;
    buf_add(&changes->items[changes->count - 1].content, frame.payload);
    return true;
}

void changes_report(const struct changes *changes, cJSON *report, struct buf *blob)
{
    cJSON *list = changes->count > 0 ? cJSON_AddArrayToObject(report, "changes") : NULL;

    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        cJSON *item = json_append_object(list);

        cJSON_AddStringToObject(item, "path", buf_span(&change->path).data);
        cJSON_AddBoolToObject(item, "executable", change->executable);
        if (change->refusal) {
            cJSON_AddStringToObject(item, "reason", change->refusal);
            cJSON_AddStringToObject(item, "reason_code", change->refusal_code);
        } else if (!change->deleted) {
            batch_attach(blob, item, "content", buf_span(&change->content));
        }
    }
}

void changes_free(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        buf_free(&changes->items[i].path);
        buf_free(&changes->items[i].content);
        free(changes->items[i].refusal);
    }
    free(changes->items);
    *changes = (struct changes){0};
}
