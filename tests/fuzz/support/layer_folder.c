#include "layer_folder.h"

#include "common/files.h"
#include "fuzz.h"
#include "utf8.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_LEAST_BYTES 1024

static char *outer, *folder, *files;
static bool guarding;
static int64_t files_made;
static struct layer_contents found;

/* These take the C library's place in the harness. */
int guarded_open(const char *path, int flags, ...) __asm__("open");
int guarded_mkdir(const char *path, mode_t mode) __asm__("mkdir");

static bool is_within(const char *path, const char *parent)
{
    size_t length = strlen(parent);

    return strncmp(path, parent, length) == 0 && (path[length] == '/' || path[length] == '\0') &&
           !strstr(path + length, "/../") && !span_ends(span_of(path), "/..");
}

int guarded_open(const char *path, int flags, ...)
{
    bool writes = guarding && (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY;
    va_list arguments;
    mode_t mode;
    int fd;

    va_start(arguments, flags);
    mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    CHECK(!writes || is_within(path, files));
    fd = openat(AT_FDCWD, path, flags, mode);
    files_made += writes && fd >= 0;
    return fd;
}

int guarded_mkdir(const char *path, mode_t mode)
{
    /* folder_make tries each parent, from the root down. */
    CHECK(!guarding || is_within(path, files) || is_within(files, path));
    return mkdirat(AT_FDCWD, path, mode);
}

static void remove_outer(void)
{
    folder_remove(outer);
}

const char *layer_folder_open(void)
{
    if (!outer) {
        const char *temporary = getenv("TMPDIR");

        outer = mem_printf("%s/runmoat-fuzz-XXXXXX", temporary ? temporary : "/tmp");
        CHECK(mkdtemp(outer) && atexit(remove_outer) == 0);
        folder = mem_printf("%s/layer", outer);
        files = mem_printf("%s/files", folder);
        umask(022);
        CHECK(mkdir(folder, 0755) == 0);
    }
    files_made = 0;
    guarding = true;
    return folder;
}

static int count_and_remove(const char *path, const struct stat *status, int type, struct FTW *place)
{
    mode_t mode = status->st_mode;

    if (strcmp(path, outer) == 0 || strcmp(path, folder) == 0)
        return 0;
    CHECK(is_within(path, files));
    CHECK(mode == (S_IFDIR | 0755) || mode == (S_IFREG | 0755) || mode == (S_IFREG | 0644));
    found.folders += S_ISDIR(mode);
    found.files += S_ISREG(mode);
    found.bytes += S_ISREG(mode) ? status->st_size : 0;
    return remove(path);
}

struct layer_contents layer_folder_close(void)
{
    guarding = false;
    found = (struct layer_contents){0};
    CHECK(nftw(outer, count_and_remove, 16, FTW_DEPTH | FTW_PHYS) == 0);
    /* Otherwise files are made by some call that is not guarded, or one is opened twice. */
    CHECK(found.files == files_made);
    return found;
}

int64_t layer_least_bytes(struct layer_contents contents)
{
    return contents.bytes + (contents.files + contents.folders) * ENTRY_LEAST_BYTES;
}

void layer_check_installed(const cJSON *installed)
{
    const cJSON *package, *field;

    CHECK(cJSON_IsArray(installed));
    cJSON_ArrayForEach (package, installed) {
        CHECK(json_string(package, "name"));
        cJSON_ArrayForEach (field, package) {
            struct span name = span_of(field->string), value = span_of(cJSON_GetStringValue(field));

            CHECK(span_is(name, "name") || span_is(name, "version") || span_is(name, "hash") ||
                  span_is(name, "replaces") || span_is(name, "from") || span_is(name, "within"));
            CHECK(value.data && value.length <= 256 && utf8_is_plain(value));
        }
    }
}
