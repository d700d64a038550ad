#include "executor/changes.h"

#include "common/files.h"
#include "common/text.h"
#include "executor/batch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void refuse(struct change *change, const char *code, char *sentence)
{
    change->refusal_code = code;
    change->refusal = sentence;
}

/* Does nothing for a kind of change that is accepted. */
static void refuse_for_kind(struct change *change, uint32_t kind, const struct limits *limits)
{
    if (kind == CHANGE_LEFT_OUT)
        refuse(change, "left_out", mem_string("It stands in for something that was left out of the copy."));
    else if (kind == CHANGE_NO_ROOM)
        refuse(change, "over_workspace_mb",
               mem_string("With its holes filled, it would not fit in the workspace (workspace_mb)."));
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

static char *plain_or_null(struct span text)
{
    return text.length > 0 && text_is_plain(text) ? span_string(text) : NULL;
}

/* Only a path that is not refused must be well formed: a refused one may have been cut off mid-name. */
static bool is_well_formed(const struct change_frame *sent)
{
    if (sent->head.kind == CHANGE_LINK && sent->target.length == 0)
        return false;
    return sent->head.kind > CHANGE_FOLDER || path_stays_inside(sent->path) ||
           (sent->head.kind == CHANGE_FOLDER && span_is(sent->path, "."));
}

static bool begin_change(struct changes *changes, struct frame frame, const struct limits *limits)
{
    struct change_frame sent;
    struct change *change;

    if (!frame_read_change(frame, &sent) || !is_well_formed(&sent))
        return false;
    changes->items = mem_checked(reallocarray(changes->items, changes->count + 1, sizeof *changes->items));
    change = &changes->items[changes->count++];
    *change = (struct change){
        .head = sent.head, .origin = plain_or_null(sent.origin), .hard_link = plain_or_null(sent.hard_link)};
    refuse_for_kind(change, sent.head.kind, limits);
    text_repair(&change->path, sent.path, true);
    if (!change->refusal && sent.head.kind != CHANGE_DELETED &&
        (!text_is_plain(sent.path) || !text_is_plain(sent.target)))
        refuse(change, "bad_name",
               mem_printf("Its %s has a control character, or is not UTF-8.",
                          text_is_plain(sent.path) ? "target" : "name"));
    if (sent.head.kind == CHANGE_LINK)
        buf_add(&change->content, sent.target);
    changes->refused += change->refusal != NULL;
    changes->limited += sent.head.kind == CHANGE_WRITTEN || sent.head.kind == CHANGE_LINK;
    return changes->limited <= (size_t)limits->files_count;
}

static bool add_note(struct changes *changes, struct frame frame)
{
    static const char *const codes[NOTE_KINDS] = {"read_left_out",   "followed_link", "left_behind",  "filled",
                                                  "missing_command", "not_watched",   "still_running"};
    AUTO_BUF subject = {0};
    uint32_t kind;
    cJSON *note;

    if (!frame_head(&frame, &kind, sizeof kind) || kind >= NOTE_KINDS || frame.payload.length > WORKSPACE_PATH_MAX ||
        cJSON_GetArraySize(changes->notes) >= NOTE_KINDS * NOTES_OF_A_KIND)
        return false;
    if (!changes->notes)
        changes->notes = mem_checked(cJSON_CreateArray());
    note = json_append_object(changes->notes);
    text_repair(&subject, frame.payload, true);
    cJSON_AddStringToObject(note, "code", codes[kind]);
    cJSON_AddStringToObject(note, "subject", buf_span(&subject).data);
    return true;
}

/* Its files, its folders, one more path as too many, and as deleted each of the job's files and the folders above it.
 */
size_t changes_most(const struct limits *limits, size_t given)
{
    return 2 * (size_t)limits->files_count + EXTRA_FOLDERS + 1 + given * WORKSPACE_DEPTH_MAX;
}

bool changes_add(struct changes *changes, struct frame frame, const struct limits *limits, size_t given)
{
    if (frame.type == FRAME_NOTE)
        return add_note(changes, frame);
    if (frame.type == FRAME_CHANGE)
        return changes->count < changes_most(limits, given) && begin_change(changes, frame, limits);
    changes->bytes += frame.payload.length;
    if (changes->count == 0 || changes->bytes > (size_t)limits->files_bytes ||
        changes->items[changes->count - 1].head.kind != CHANGE_WRITTEN)
        return false;
    buf_add(&changes->items[changes->count - 1].content, frame.payload);
    return true;
}

/* docs/formats.md specifies them. */
static void add_attributes(cJSON *item, const struct change *change)
{
    cJSON *attributes = cJSON_AddObjectToObject(item, "attributes");
    char text[sizeof "-9223372036854775808"];

    if (change->head.kind != CHANGE_WRITTEN)
        cJSON_AddStringToObject(attributes, "type", change->head.kind == CHANGE_LINK ? "link" : "folder");
    snprintf(text, sizeof text, "%03o", change->head.mode & 07777);
    if (change->head.kind != CHANGE_LINK)
        cJSON_AddStringToObject(attributes, "mode", text);
    snprintf(text, sizeof text, "%" PRId64, change->head.mtime_ns);
    cJSON_AddStringToObject(attributes, "mtime", text);
    if (change->origin)
        cJSON_AddStringToObject(attributes, "origin", change->origin);
    if (change->hard_link && change->head.kind == CHANGE_WRITTEN)
        cJSON_AddStringToObject(attributes, "hard_link", change->hard_link);
}

void changes_report(struct changes *changes, cJSON *report, struct buf *blob)
{
    cJSON *list = changes->count > 0 ? cJSON_AddArrayToObject(report, "changes") : NULL;

    for (size_t i = 0; i < changes->count; i++) {
        struct change *change = &changes->items[i];
        cJSON *item = json_append_object(list);

        cJSON_AddStringToObject(item, "path", buf_span(&change->path).data);
        cJSON_AddBoolToObject(item, "executable", change->head.kind == CHANGE_WRITTEN && (change->head.mode & S_IXUSR));
        if (change->refusal) {
            cJSON_AddStringToObject(item, "reason", change->refusal);
            cJSON_AddStringToObject(item, "reason_code", change->refusal_code);
        } else if (change->head.kind != CHANGE_DELETED) {
            cJSON_AddBoolToObject(item, "existed", change->head.existed != 0);
            change->offset = blob->length;
            change->length = change->content.length;
            batch_attach(blob, item, "content", buf_span(&change->content));
            buf_free(&change->content);
            add_attributes(item, change);
        }
    }
    if (changes->notes)
        cJSON_AddItemToObject(report, "notes", cJSON_Duplicate(changes->notes, true));
}

struct span change_content(const struct change *change, struct span blob)
{
    return (struct span){blob.data + change->offset, change->length};
}

void changes_take_back(struct changes *changes, struct span blob)
{
    for (size_t i = 0; i < changes->count; i++)
        buf_add(&changes->items[i].content, change_content(&changes->items[i], blob));
}

void changes_free(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        buf_free(&changes->items[i].path);
        buf_free(&changes->items[i].content);
        free(changes->items[i].origin);
        free(changes->items[i].hard_link);
        free(changes->items[i].refusal);
    }
    json_release(&changes->notes);
    free(changes->items);
    *changes = (struct changes){0};
}
