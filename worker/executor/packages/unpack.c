#include "executor/packages/unpack.h"

#include "common/files.h"
#include "common/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIST_MAX_BYTES (1 << 20)
#define DISK_BLOCK_BYTES 4096

static int too_large(const struct unpack *unpack, struct error *err)
{
    return error_set(err, "they are above the worker's limit of %" PRId64 " MiB (layer_mb) or %d files",
                     unpack->limit_bytes >> 20, LAYER_MAX_FILES);
}

/* How many folders folder_make would make. */
static int64_t missing_folders(const char *folder)
{
    AUTO_FREE char *path = mem_string(folder);
    int64_t count = 0;

    for (char *slash; access(path, F_OK) < 0 && (slash = strrchr(path, '/')); count++)
        *slash = '\0';
    return count;
}

static int begin_file(struct unpack *unpack, struct frame frame, struct error *err)
{
    AUTO_FREE char *path = NULL;
    struct change_frame change;
    char *slash;

    mem_close(&unpack->fd);
    if (!frame_read_change(frame, &change) || !path_stays_inside(change.path))
        return error_set(err, "the installer sent a malformed path");
    if (change.head.kind == CHANGE_TOO_LARGE || change.head.kind == CHANGE_TOO_MANY ||
        ++unpack->files > LAYER_MAX_FILES)
        return too_large(unpack, err);
    if (change.head.kind != CHANGE_WRITTEN)
        return error_set(err, "they hold a link, a device or a path that is too long");
    unpack->in_list = span_is(change.path, "installed.json");
    if (unpack->in_list)
        return 0;
    if (!span_starts(change.path, "files/"))
        return error_set(err, "the installer wrote outside its folder");

    path = mem_printf("%s/%.*s", unpack->folder, (int)change.path.length, change.path.data);
    slash = strrchr(path, '/');
    *slash = '\0';
    /* A folder takes a block, and a file wastes half of one on average. */
    unpack->bytes += missing_folders(path) * DISK_BLOCK_BYTES + DISK_BLOCK_BYTES / 2;
    if (unpack->bytes > unpack->limit_bytes)
        return too_large(unpack, err);
    if (folder_make(path, 0755, err) < 0)
        return -1;
    *slash = '/';
    unpack->fd =
        open(path, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, change.head.mode & S_IXUSR ? 0755 : 0644);
    return unpack->fd < 0 ? error_errno(err, "could not write to the layer") : 0;
}

int unpack_frame(struct unpack *unpack, struct frame frame, struct error *err)
{
    if (frame.type == FRAME_CHANGE)
        return begin_file(unpack, frame, err);
    unpack->bytes += (int64_t)frame.payload.length;
    if (unpack->bytes > unpack->limit_bytes || unpack->list.length > LIST_MAX_BYTES)
        return too_large(unpack, err);
    if (unpack->in_list)
        buf_add(&unpack->list, frame.payload);
    else if (file_write_fd(unpack->fd, frame.payload) < 0)
        return error_errno(err, "could not write to the layer");
    return 0;
}

cJSON *unpack_installed(const struct unpack *unpack, struct error *err)
{
    static const char *const fields[] = {"name", "version", "hash", "replaces", "from", "within"};
    AUTO_JSON *reported = json_parse(buf_span(&unpack->list).data, err);
    cJSON *installed = cJSON_CreateArray();
    bool good = cJSON_IsArray(reported);
    const cJSON *package;

    cJSON_ArrayForEach (package, reported) {
        cJSON *copy = json_append_object(installed);

        for (size_t i = 0; i < COUNT(fields); i++) {
            const char *value = json_string(package, fields[i]);

            /* Only the name is required. A package that is the image's, or came bundled in another, has no hash. */
            good = good && (value ? strlen(value) <= 256 && text_is_plain(span_of(value)) : i > 0);
            if (value)
                cJSON_AddStringToObject(copy, fields[i], value);
        }
    }
    if (!good) {
        error_set(err, "the installer did not say what it installed");
        json_release(&installed);
    }
    return installed;
}

void unpack_free(struct unpack *unpack)
{
    mem_close(&unpack->fd);
    buf_free(&unpack->list);
}
