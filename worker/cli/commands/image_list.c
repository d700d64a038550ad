#include "cli/command.h"
#include "cli/images/store.h"
#include "cli/render.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

static int compare_inodes(const void *a, const void *b)
{
    return (*(const ino_t *)a > *(const ino_t *)b) - (*(const ino_t *)a < *(const ino_t *)b);
}

static bool is_new_inode(void **seen, ino_t inode)
{
    ino_t *copy;

    if (tfind(&inode, seen, compare_inodes))
        return false;
    copy = mem_zeroed(sizeof *copy);
    *copy = inode;
    mem_checked(tsearch(copy, seen, compare_inodes));
    return true;
}

/* An image's size on disk. Its two roots share most of their files as hard links, and each file counts once. */
static int64_t size_in_bytes(char *folder)
{
    FTS *tree = mem_checked(fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL));
    void *seen = NULL;
    int64_t bytes = 0;

    for (FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F && is_new_inode(&seen, entry->fts_statp->st_ino))
            bytes += entry->fts_statp->st_size;
    fts_close(tree);
    tdestroy(seen, free);
    return bytes;
}

static bool is_in_use(const char *folder)
{
    AUTO_CLOSE int lock = store_lock_exclusive(folder);

    return lock < 0 && errno == EWOULDBLOCK;
}

/* The time of the runner's file is the image's build time: every build copies it in, and a tar preserves it. */
static void add_build_time(cJSON *image, const char *folder)
{
    AUTO_FREE char *runner = mem_printf("%s/" STORE_RUNNER, folder);
    struct stat status;
    struct tm parts;
    char text[40];

    if (stat(runner, &status) == 0 && gmtime_r(&status.st_mtime, &parts) &&
        strftime(text, sizeof text, "%FT%TZ", &parts))
        cJSON_AddStringToObject(image, "built_at", text);
    else
        cJSON_AddNullToObject(image, "built_at");
}

static cJSON *describe(const struct config *config, const char *hex)
{
    AUTO_FREE char *folder = mem_printf("%s/%s", config->image_dir, hex);
    AUTO_FREE char *digest = mem_printf("sha256:%s", hex);
    cJSON *image = cJSON_CreateObject();

    cJSON_AddStringToObject(image, "digest", digest);
    json_add_integer(image, "size_bytes", size_in_bytes(folder));
    add_build_time(image, folder);
    cJSON_AddBoolToObject(image, "current", store_is_current(config, folder));
    cJSON_AddBoolToObject(image, "in_use", is_in_use(folder));
    cJSON_AddStringToObject(image, "folder", folder);
    return image;
}

static const char *built_at(const cJSON *image)
{
    return json_string(image, "built_at") ? json_string(image, "built_at") : "";
}

static void insert_newest_first(cJSON *images, cJSON *image)
{
    int place = 0;

    for (const cJSON *other = images->child; other; other = other->next)
        place += span_compare(span_of(built_at(other)), span_of(built_at(image))) >= 0;
    cJSON_InsertItemInArray(images, place, image);
}

static void print_table(const cJSON *images)
{
    AUTO_JSON *rows = cJSON_CreateArray();
    const cJSON *image;

    cJSON_ArrayForEach (image, images) {
        AUTO_FREE char *digest = mem_printf("%.19s", json_string(image, "digest"));
        AUTO_FREE char *size = mem_printf("%.0f MiB", (double)json_integer(image, "size_bytes", 0) / (1 << 20));
        cJSON *row = json_append_object(rows);

        cJSON_AddStringToObject(row, "digest", digest);
        cJSON_AddStringToObject(row, "size", size);
        cJSON_AddStringToObject(row, "built", built_at(image));
        cJSON_AddStringToObject(row, "current", cJSON_IsTrue(json_get(image, "current")) ? "yes" : "no");
        cJSON_AddStringToObject(row, "in use", cJSON_IsTrue(json_get(image, "in_use")) ? "yes" : "no");
    }
    if (!rows->child)
        fputs("No images. Build one with \"runmoat image build --use\".\n", stderr);
    render_table(rows);
}

static int run(const struct call *call, struct error *err)
{
    AUTO_JSON *images = cJSON_CreateArray();
    AUTO_STRINGS names = {0};

    if (store_entries(&call->config, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        if (store_is_image(names.items[i]))
            insert_newest_first(images, describe(&call->config, names.items[i]));
    if (call_flag(call, "json"))
        render_json(images);
    else
        print_table(images);
    return 0;
}

static const struct flag flags[] = {{"json", NULL, "print JSON", 0}, {0}};

const struct command command_image_list = {
    .name = "image list",
    .operands = "",
    .summary = "List the images on this host, newest first",
    .flags = flags,
    .run = run,
};
