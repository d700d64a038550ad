#include "cli/dry_run/folder.h"

#include "cli/dry_run/survey.h"
#include "cli/dry_run/transaction.h"
#include "common/crypto.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_LISTED_OF_A_KIND 20

static const struct {
    const char *word, *why;
} reasons[] = {
    [LEFT_IGNORED] = {"ignored", "git ignores it; --include copies it"},
    [LEFT_GIT] = {"git", "it is git's own; --include copies it"},
    [LEFT_CREDENTIAL] = {"credential", "it may hold secrets; --include with its name copies it"},
    [LEFT_SPECIAL] = {"special", "it is a pipe, a socket, a device or an odd link"},
    [LEFT_UNREADABLE] = {"unreadable", "you may not read it"},
};

cJSON *folder_add_file(cJSON *files, const char *path, struct span content, bool executable)
{
    AUTO_FREE char *encoded = crypto_base64(content);
    cJSON *file = cJSON_AddObjectToObject(files, path);

    cJSON_AddStringToObject(file, "base64", encoded);
    cJSON_AddBoolToObject(file, "executable", executable);
    return file;
}

char *folder_relative(const char *folder, const char *path)
{
    AUTO_FREE char *root = realpath(folder, NULL);
    AUTO_FREE char *full = realpath(path, NULL);
    size_t length = root && strcmp(root, "/") != 0 ? strlen(root) : 0;

    return root && full && strncmp(full, root, length) == 0 && full[length] == '/' ? mem_string(full + length + 1)
                                                                                   : NULL;
}

static void list_one(size_t number, const char *path, const char *why)
{
    if (number >= MOST_LISTED_OF_A_KIND)
        return;
    fputs("runmoat: left out ", stderr);
    text_show(stderr, path, SHOW_ONE_LINE);
    fprintf(stderr, ": %s\n", why);
}

static void list_rest(size_t count)
{
    if (count > MOST_LISTED_OF_A_KIND)
        fprintf(stderr, "runmoat: left out %zu more of that kind\n", count - MOST_LISTED_OF_A_KIND);
}

static void list_left_out(const struct survey *survey)
{
    for (enum left_out kind = LEFT_IGNORED; kind < COUNT(reasons); kind++) {
        size_t count = 0;

        for (const struct item *item = survey->items; item < survey->items + survey->count; item++)
            if (item->left_out == kind && survey->items[item->parent].left_out != kind)
                list_one(count++, item->path, reasons[kind].why);
        list_rest(count);
    }
    for (size_t i = 0; i < survey->odd_paths.count; i++)
        list_one(i, survey->odd_paths.items[i],
                 "its path is too long or deep, has a control character, or is not UTF-8");
    list_rest(survey->odd_paths.count);
}

static void add_mode_and_time(cJSON *value, const struct stat *status)
{
    int64_t time_ns = node_mtime_ns(status), fraction = (time_ns % NS_PER_S + NS_PER_S) % NS_PER_S;
    time_t seconds = (time_ns - fraction) / NS_PER_S;
    AUTO_FREE char *mode = mem_printf("%03o", status->st_mode & ALLPERMS);
    AUTO_FREE char *mtime = NULL;
    char text[sizeof "2026-01-31T12:00:00"];
    struct tm parts;

    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    mtime = mem_printf("%s.%09dZ", text, (int)fraction);
    json_add_text(value, "mtime", mtime);
    if (!S_ISLNK(status->st_mode))
        json_add_text(value, "mode", mode);
}

static bool is_in_cache(const struct survey *survey, const struct item *item, const struct strings *cache_folders)
{
    while (item != survey->items && !strings_has(cache_folders, basename(item->path)))
        item = &survey->items[item->parent];
    return item != survey->items;
}

/* Whether a program that opens the file, or lists the folder, sees something other than it would have for real. */
static bool is_watched(const struct survey *survey, const struct item *item, const struct strings *cache_folders)
{
    mode_t mode = item->status.st_mode;

    if (S_ISLNK(mode) || is_in_cache(survey, item, cache_folders))
        return false;
    if (S_ISDIR(mode))
        return item->is_incomplete && item->left_out != LEFT_GIT; /* every "find ." goes through .git */
    return item->left_out != COPIED;
}

static cJSON *add_value(cJSON *files, const struct item *item)
{
    mode_t mode = item->status.st_mode;
    cJSON *value = S_ISREG(mode) && item->left_out == COPIED
                       ? folder_add_file(files, item->path, buf_span(&item->content), mode & S_IXUSR)
                       : cJSON_AddObjectToObject(files, item->path);

    if (S_ISLNK(mode))
        json_add_text(value, "link", item->content.data);
    else if (S_ISDIR(mode))
        cJSON_AddTrueToObject(value, "folder");
    else if (item->left_out != COPIED)
        json_add_integer(value, "size", S_ISREG(mode) ? item->status.st_size : 0);
    add_mode_and_time(value, &item->status);
    return value;
}

/* One name of a file that has several. */
struct linked {
    const struct item *item;
    cJSON *value;
};

static int compare_inodes(const struct linked *a, const struct linked *b)
{
    const struct stat *first = &a->item->status, *second = &b->item->status;

    return first->st_dev != second->st_dev ? (first->st_dev > second->st_dev) - (first->st_dev < second->st_dev)
                                           : (first->st_ino > second->st_ino) - (first->st_ino < second->st_ino);
}

static int by_inode_and_path(const void *first, const void *second)
{
    const struct linked *a = first, *b = second;

    return compare_inodes(a, b) ? compare_inodes(a, b) : strcmp(a->item->path, b->item->path);
}

static void add_hard_links(struct linked *names, size_t count)
{
    qsort(names, count, sizeof *names, by_inode_and_path);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_inodes(&names[first], &names[end]) == 0)
            end++;
        for (size_t i = first; i < end && end - first > 1; i++)
            json_add_text(names[i].value, "hard_link", names[first].item->path);
    }
}

static cJSON *files_of(struct survey *survey, const struct folder_options *options)
{
    AUTO_FREE struct linked *linked = mem_zeroed(survey->count * sizeof *linked);
    cJSON *files = cJSON_CreateObject();
    size_t linked_count = 0;

    for (struct item *item = survey->items; item < survey->items + survey->count; item++) {
        cJSON *value = item->left_out == COPIED || options->has_stand_ins ? add_value(files, item) : NULL;

        if (value && item->left_out != COPIED)
            json_add_text(value, "left_out", reasons[item->left_out].word);
        if (options->has_stand_ins && is_watched(survey, item, options->cache_folders))
            cJSON_AddTrueToObject(value, "watched");
        if (item->left_out == COPIED && S_ISREG(item->status.st_mode) && item->status.st_nlink > 1)
            linked[linked_count++] = (struct linked){item, value};
        buf_free(&item->content);
    }
    add_hard_links(linked, linked_count);
    return files;
}

cJSON *folder_read(const struct call *call, struct folder_options options, struct error *err)
{
    AUTO_FREE char *root = realpath(call_flag(call, "dir"), NULL);
    AUTO_SURVEY survey = {0};

    if (!root) {
        error_errno(err, "could not open %s", call_flag(call, "dir"));
        return NULL;
    }
    if (transaction_check_none(root, err) < 0)
        return NULL;
    if (survey_take(call, root, options.script, &survey, err) < 0)
        return NULL;
    if (options.has_stand_ins)
        survey_add_left_out(&survey, root);
    list_left_out(&survey);
    return files_of(&survey, &options);
}
