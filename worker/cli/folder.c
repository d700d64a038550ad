#include "cli/folder.h"

#include "common/crypto.h"
#include "common/files.h"
#include "common/process.h"
#include "common/text.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The most that any policy can allow. */
#define MOST_BYTES (128 << 20)
#define MOST_FILES 100000
#define MOST_NOTES 10

struct copy {
    const struct call *call;
    const char *root;
    struct strings ignored; /* sorted; a folder's path ends in "/" */
    cJSON *files;
    size_t bytes, count, notes;
};

void folder_add_file(cJSON *files, const char *path, struct span content, bool executable)
{
    AUTO_FREE char *encoded = crypto_base64(content);
    cJSON *file = cJSON_AddObjectToObject(files, path);

    cJSON_AddStringToObject(file, "base64", encoded);
    cJSON_AddBoolToObject(file, "executable", executable);
}

char *folder_relative(const char *folder, const char *path)
{
    AUTO_FREE char *root = realpath(folder, NULL);
    AUTO_FREE char *full = realpath(path, NULL);
    size_t length = root && strcmp(root, "/") != 0 ? strlen(root) : 0;

    return root && full && strncmp(full, root, length) == 0 && full[length] == '/' ? mem_string(full + length + 1)
                                                                                   : NULL;
}

/* Asks git which paths it ignores beneath one folder. Outside a repository, it uses an empty temporary one. */
static int find_ignored(struct copy *copy, const char *prefix, struct error *err)
{
#define LIST                                                                                                           \
    "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    AUTO_FREE char *folder = mem_printf("%s/%s", copy->root, prefix);
    char stand_in[] = "/tmp/runmoat-XXXXXX";
    struct span none = {0};
    AUTO_BUF listed = {0};
    int result = process_run(ARGV("git", "-C", folder, LIST), NULL, none, &listed, err);

    if (result < 0 && mkdtemp(stand_in)) {
        if (process_run(ARGV("git", "init", "-q", "--bare", "--template=", stand_in), NULL, none, NULL, err) == 0)
            result = process_run(ARGV("git", "-C", folder, "--git-dir", stand_in, "--work-tree", ".", LIST), NULL, none,
                                 &listed, err);
        folder_remove(stand_in);
    }
    if (result < 0) {
        error_hint(err, "--dir needs git, to apply .gitignore.");
        return error_wrap(err, "could not tell what is ignored in %s", folder);
    }
    for (size_t at = 0; at < listed.length; at += strlen(listed.data + at) + 1)
        strings_adopt(&copy->ignored, mem_printf("%s%s", prefix, listed.data + at));
    strings_sort(&copy->ignored);
    return 0;
#undef LIST
}

static bool is_asked_for(const struct copy *copy, const char *path)
{
    size_t at = 0;

    for (const char *pattern; (pattern = call_next(copy->call, "include", &at));)
        if (fnmatch(pattern, path, FNM_LEADING_DIR) == 0 || fnmatch(pattern, basename(path), 0) == 0)
            return true;
    return false;
}

static bool is_secret(const char *name)
{
    return strcmp(name, ".env") == 0 || strcmp(name, ".envrc") == 0 || span_starts(span_of(name), ".env.") ||
           span_ends(span_of(name), ".env");
}

static void note(struct copy *copy, const char *path, const char *why)
{
    if (++copy->notes > MOST_NOTES)
        return;
    fputs("runmoat: left out ", stderr);
    text_show(stderr, path, SHOW_ONE_LINE);
    fprintf(stderr, ": %s\n", why);
}

static int copy_file(struct copy *copy, const char *path, const char *full, bool executable, struct error *err)
{
    AUTO_CLOSE int fd = open(full, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUF content = {0};

    if (fd < 0)
        return error_errno(err, "could not open %s", full);
    if (file_read_fd(fd, full, MOST_BYTES, &content, err) < 0)
        return error_hint(err, "Leave it out with .gitignore.");
    copy->bytes += content.length;
    if (copy->bytes > MOST_BYTES || ++copy->count > MOST_FILES) {
        error_set(err, "%s holds more than %d MiB or %d files, which no policy can allow", copy->root, MOST_BYTES >> 20,
                  MOST_FILES);
        return error_hint(err, "Name a smaller folder, or leave files out with .gitignore.");
    }
    folder_add_file(copy->files, path, buf_span(&content), executable);
    return 0;
}

static int copy_folder(struct copy *copy, const char *prefix, bool excluded, struct error *err);

static int copy_entry(struct copy *copy, const char *prefix, const char *name, bool excluded, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s%s", prefix, name);
    AUTO_FREE char *as_folder = mem_printf("%s/", path);
    AUTO_FREE char *full = mem_printf("%s/%s", copy->root, path);
    bool asked = is_asked_for(copy, path);
    struct stat status;

    if (lstat(full, &status) < 0)
        return error_errno(err, "could not examine %s", full);
    excluded = !asked && (excluded || strcmp(name, ".git") == 0 ||
                          strings_sorted_has(&copy->ignored, S_ISDIR(status.st_mode) ? as_folder : path));
    if (!excluded && !asked && is_secret(name))
        note(copy, path, "it may hold secrets; --include copies it");
    else if (S_ISDIR(status.st_mode) && (!excluded || call_flag(copy->call, "include")))
        return copy_folder(copy, as_folder, excluded, err);
    else if (!excluded && !S_ISREG(status.st_mode))
        note(copy, path, S_ISLNK(status.st_mode) ? "it is a link" : "it is not a file");
    else if (!excluded && !text_is_plain(span_of(path)))
        note(copy, path, "its name has a control character, or is not UTF-8");
    else if (!excluded)
        return copy_file(copy, path, full, status.st_mode & S_IXUSR, err);
    return 0;
}

static int copy_folder(struct copy *copy, const char *prefix, bool excluded, struct error *err)
{
    AUTO_FREE char *full = mem_printf("%s/%s", copy->root, prefix);
    AUTO_STRINGS names = {0};

    if (folder_list(full, &names, err) < 0)
        return -1;
    /* git stops at a repository within a repository, so each is asked for itself. */
    if (!excluded && (!prefix[0] || strings_has(&names, ".git")) && find_ignored(copy, prefix, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        if (copy_entry(copy, prefix, names.items[i], excluded, err) < 0)
            return -1;
    return 0;
}

cJSON *folder_read(const struct call *call, struct error *err)
{
    struct copy copy = {.call = call, .root = call_flag(call, "dir"), .files = cJSON_CreateObject()};

    if (copy_folder(&copy, "", false, err) < 0)
        json_release(&copy.files);
    if (copy.notes > MOST_NOTES)
        fprintf(stderr, "runmoat: left out %zu more\n", copy.notes - MOST_NOTES);
    strings_free(&copy.ignored);
    return copy.files;
}
