/*
 * Unpacking a layer: nothing is written outside its folder, each file holds what was sent for it, and all that is
 * written counts toward the limit. The input is a byte for the limit in KiB, less one, and then actions. An action that
 * is not a FRAME_CHANGE is a FRAME_DATA.
 *
 * Links: executor/packages/unpack executor/engine/frames
 * Links: support/actions support/layer_folder support/utf8
 */
#include "executor/packages/unpack.h"
#include "common/files.h"
#include "support/actions.h"
#include "support/fuzz.h"
#include "support/layer_folder.h"

#include <sys/stat.h>

/* The file that is being sent. */
struct sent {
    char *path; /* NULL for the list, and before the first */
    bool executable;
    struct buf content;
};

static void check_and_forget(struct sent *sent)
{
    AUTO_BUF content = buf_take(&sent->content);
    AUTO_BUF written = {0};
    struct stat status;
    struct error err;

    if (!sent->path)
        return;
    CHECK(file_read(sent->path, content.length, &written, &err) == 0);
    CHECK(span_equal(buf_span(&written), buf_span(&content)));
    CHECK(stat(sent->path, &status) == 0 && ((status.st_mode & S_IXUSR) != 0) == sent->executable);
    mem_release(&sent->path);
}

static void note_accepted(struct sent *sent, const char *folder, struct frame frame)
{
    struct change_frame change;

    if (frame.type == FRAME_DATA) {
        buf_add(&sent->content, frame.payload);
        return;
    }
    check_and_forget(sent);
    CHECK(frame_read_change(frame, &change) && change.head.kind == CHANGE_WRITTEN);
    sent->executable = change.head.mode & S_IXUSR;
    if (!span_is(change.path, "installed.json"))
        sent->path = mem_printf("%s/%.*s", folder, (int)change.path.length, change.path.data);
}

void fuzz_one(struct span input)
{
    struct unpack unpack = {.folder = layer_folder_open(), .limit_bytes = (1 + fuzz_byte(&input)) << 10, .fd = -1};
    AUTO_JSON *installed = NULL;
    struct layer_contents contents;
    struct sent sent = {0};
    bool accepted = true;
    struct error err;

    while (accepted && input.length > 0) {
        AUTO_ACTION action = action_take(&input);

        action.type = action.type == FRAME_CHANGE ? FRAME_CHANGE : FRAME_DATA;
        accepted = unpack_frame(&unpack, action, &err) == 0;
        if (accepted)
            note_accepted(&sent, unpack.folder, action);
    }
    check_and_forget(&sent);
    contents = layer_folder_close();
    CHECK(layer_least_bytes(contents) <= unpack.limit_bytes);
    if (accepted)
        CHECK(layer_least_bytes(contents) <= unpack.bytes && unpack.bytes <= unpack.limit_bytes);
    installed = unpack_installed(&unpack, &err);
    if (installed)
        layer_check_installed(installed);
    unpack_free(&unpack);
}

static void seed_with(unsigned limit_kib, enum change_kind kind, const char *path, const char *content)
{
    AUTO_BUF seed = {0};

    fuzz_put_byte(&seed, limit_kib - 1);
    action_put_change(&seed, (struct frame_change){.kind = CHANGE_WRITTEN, .mode = 0755}, "files/tool", "first");
    action_put_change(&seed, (struct frame_change){.kind = kind}, path, content);
    fuzz_seed(&seed);
}

void fuzz_seeds(void)
{
    static const char *const paths[] = {"files/a/b.py",  "files/../a",           "files/../../a", "/files/a",
                                        "files/tool",    "files/tool/a",         "files/a/..",    "files",
                                        "manifest.json", "files/a/b/c/d/e/f/g/h"};

    for (size_t i = 0; i < COUNT(paths); i++)
        seed_with(256, CHANGE_WRITTEN, paths[i], "second");
    for (enum change_kind kind = CHANGE_DELETED; kind <= CHANGE_KINDS; kind++)
        seed_with(256, kind, "files/a", NULL);
    for (unsigned limit_kib = 1; limit_kib <= 10; limit_kib++)
        seed_with(limit_kib, CHANGE_WRITTEN, "files/empty", limit_kib % 2 ? NULL : "no longer");
    seed_with(256, CHANGE_WRITTEN, "installed.json",
              "[{\"name\": \"a\", \"version\": \"1\", \"hash\": \"h\", \"url\": 1}, {\"name\": \"\\u00e9\"}]");
}
