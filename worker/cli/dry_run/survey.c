#include "cli/dry_run/survey.h"

#include "cli/dry_run/credentials.h"
#include "cli/dry_run/ignored.h"
#include "cli/dry_run/links.h"
#include "common/files.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The most that any policy can allow. */
#define MOST_BYTES (128 << 20)
#define MOST_PATHS 120000

/* As the database has them. */
#define PATH_MAX_BYTES 1024
#define PATH_MAX_LEVELS 32

/* Each stand-in costs the worker's host an inotify watch. */
#define MOST_STAND_INS 5000
#define MOST_STAND_INS_OF_A_FOLDER 1000

/* Nothing is there in a sandbox, and the runner notes any use of a link that leads out of the workspace. */
#define NO_TARGET "/left-out"

struct walk {
    const struct call *call;
    const char *root, *script;
    struct survey *survey;
    struct strings ignored;
    size_t bytes, copied_count, left_out_count;
};

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        free(survey->items[i].path);
        buf_free(&survey->items[i].content);
    }
    mem_release(&survey->items);
    strings_free(&survey->odd_paths);
}

static bool is_odd(const char *path)
{
    size_t levels = 1;

    for (const char *letter = path; *letter; letter++)
        levels += *letter == '/';
    return levels > PATH_MAX_LEVELS || strlen(path) > PATH_MAX_BYTES || !text_is_plain(span_of(path));
}

static void read_link(struct item *item, const char *root, const char *full)
{
    char bytes[PATH_MAX];
    ssize_t length = readlink(full, bytes, sizeof bytes);
    AUTO_FREE char *target = length > 0 ? link_for_sandbox(root, (struct span){bytes, (size_t)length}) : NULL;
    bool is_usable = target && strlen(target) < PATH_MAX && text_is_plain(span_of(target));

    buf_add(&item->content, span_of(is_usable ? target : NO_TARGET));
    item->left_out = is_usable ? item->left_out : LEFT_SPECIAL;
}

/* It is left out if its folder is. Returns NULL for a path that cannot be an item. The next call may move the item. */
static struct item *add_item(struct survey *survey, const char *root, size_t parent, const char *path)
{
    AUTO_FREE char *full = mem_printf("%s/%s", root, path);
    struct item item = {.parent = parent, .left_out = survey->count > 0 ? survey->items[parent].left_out : COPIED};

    if (is_odd(path) || lstat(full, &item.status) < 0) {
        if (survey->count > 0)
            survey->items[parent].is_incomplete = true;
        if (item.left_out == COPIED)
            strings_add(&survey->odd_paths, path);
        return NULL;
    }
    if (survey->count == survey->capacity) {
        survey->capacity = 2 * survey->capacity + 16;
        survey->items = mem_checked(reallocarray(survey->items, survey->capacity, sizeof *survey->items));
    }
    item.path = mem_string(path);
    if (S_ISLNK(item.status.st_mode))
        read_link(&item, root, full);
    survey->items[survey->count] = item;
    return &survey->items[survey->count++];
}

static void drop_last_item(struct survey *survey)
{
    struct item *item = &survey->items[--survey->count];

    free(item->path);
    buf_free(&item->content);
}

/* With by_name, neither "*" nor a pattern for one of its folders is enough. */
static bool is_asked_for(const struct walk *walk, const char *path, bool by_name)
{
    size_t at = 0;

    for (const char *typed; (typed = call_next(walk->call, "include", &at));) {
        struct span plain = span_of(typed + (span_starts(span_of(typed), "./") ? strlen("./") : 0));
        AUTO_FREE char *pattern = span_string((struct span){plain.data, plain.length - span_ends(plain, "/")});

        if (by_name && !basename(pattern)[strspn(basename(pattern), "*?.")])
            continue;
        if (strcmp(pattern, path) == 0 || fnmatch(pattern, path, by_name ? 0 : FNM_LEADING_DIR) == 0 ||
            fnmatch(pattern, basename(path), 0) == 0)
            return true;
    }
    return walk->script && strcmp(walk->script, path) == 0;
}

static enum left_out judge_by_name(const struct walk *walk, const struct item *item, const char *full)
{
    mode_t mode = item->status.st_mode;
    bool is_asked = is_asked_for(walk, item->path, item->left_out == LEFT_CREDENTIAL);

    if (item->left_out == LEFT_SPECIAL || (item->left_out != COPIED && !is_asked))
        return item->left_out;
    if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
        return LEFT_SPECIAL;
    if (!S_ISLNK(mode) && credentials_by_name(full, S_ISDIR(mode)) && !is_asked_for(walk, item->path, true))
        return LEFT_CREDENTIAL;
    if (!is_asked && strcmp(basename(item->path), ".git") == 0)
        return LEFT_GIT;
    return !is_asked && ignored_has(&walk->ignored, item->path, S_ISDIR(mode)) ? LEFT_IGNORED : COPIED;
}

static int read_file(struct walk *walk, struct item *item, const char *full, struct error *err)
{
    AUTO_CLOSE int fd = open(full, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUF content = {0};

    if (fd < 0 && errno == EACCES) {
        item->left_out = LEFT_UNREADABLE;
        return 0;
    }
    if (fd < 0)
        return error_errno(err, "could not open %s", full);
    if (file_read_fd(fd, full, MOST_BYTES, &content, err) < 0)
        return error_hint(err, "Leave it out with .gitignore.");
    if (credentials_by_content(full, buf_span(&content)) && !is_asked_for(walk, item->path, true)) {
        item->left_out = LEFT_CREDENTIAL;
        return 0;
    }
    walk->bytes += content.length;
    item->content = buf_take(&content);
    return 0;
}

/* Whether something in a left-out folder may have been asked for. */
static bool is_worth_searching(const struct walk *walk, const char *path)
{
    return call_flag(walk->call, "include") ||
           (walk->script && span_starts(span_of(walk->script), path) && walk->script[strlen(path)] == '/');
}

static int walk_folder(struct walk *walk, size_t place, struct error *err);

static int walk_path(struct walk *walk, size_t parent, const char *path, struct error *err)
{
    struct survey *survey = walk->survey;
    AUTO_FREE char *full = mem_printf("%s/%s", walk->root, path);
    struct item *item = add_item(survey, walk->root, parent, path);
    size_t place = survey->count - 1;

    if (!item)
        return 0;
    item->left_out = judge_by_name(walk, item, full);
    if (item->left_out == COPIED && S_ISREG(item->status.st_mode) && read_file(walk, item, full, err) < 0)
        return -1;
    walk->copied_count += item->left_out == COPIED;
    if (walk->bytes > MOST_BYTES || walk->copied_count > MOST_PATHS) {
        error_set(err, "%s holds more than %d MiB or %d paths, which no policy can allow", walk->root, MOST_BYTES >> 20,
                  MOST_PATHS);
        return error_hint(err, "Name a smaller folder, or leave files out with .gitignore.");
    }
    if (S_ISDIR(item->status.st_mode) && (item->left_out == COPIED || is_worth_searching(walk, path)) &&
        walk_folder(walk, place, err) < 0)
        return -1;
    if (survey->items[place].left_out == COPIED || survey->count > place + 1)
        return 0;
    if (survey->items[parent].left_out != COPIED) {
        drop_last_item(survey);
    } else if (++walk->left_out_count > MOST_STAND_INS) {
        drop_last_item(survey);
        survey->items[parent].is_incomplete = true;
    }
    return 0;
}

static int list_folder(const char *root, const struct item *folder, struct strings *paths, struct error *err)
{
    bool is_top = strcmp(folder->path, ".") == 0;
    AUTO_FREE char *full = mem_printf("%s/%s", root, is_top ? "" : folder->path);
    AUTO_STRINGS names = {0};

    if (access(full, R_OK | X_OK) < 0)
        return error_errno(err, "could not read %s", full);
    if (folder_list(full, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        strings_adopt(paths, is_top ? mem_string(names.items[i]) : mem_printf("%s/%s", folder->path, names.items[i]));
    return 0;
}

static int walk_folder(struct walk *walk, size_t place, struct error *err)
{
    struct item *folder = &walk->survey->items[place];
    AUTO_FREE char *prefix = place == 0 ? mem_string("") : mem_printf("%s/", folder->path);
    AUTO_FREE char *git = mem_printf("%s.git", prefix);
    AUTO_STRINGS paths = {0};

    if (list_folder(walk->root, folder, &paths, err) < 0) {
        folder->left_out = folder->left_out == COPIED ? LEFT_UNREADABLE : folder->left_out;
        return place > 0 && err->number == EACCES ? 0 : -1;
    }
    /* git stops at a repository within a repository, so each is asked for itself. */
    if (folder->left_out == COPIED && (place == 0 || strings_has(&paths, git)) &&
        ignored_find(walk->root, prefix, &walk->ignored, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++)
        if (walk_path(walk, place, paths.items[i], err) < 0)
            return -1;
    return 0;
}

/* A credential's other names, which are hard links, are left out with it. */
static void leave_out_other_names(const struct walk *walk, const struct stat *credential)
{
    for (struct item *item = walk->survey->items; item < walk->survey->items + walk->survey->count; item++)
        if (item->left_out == COPIED && item->status.st_dev == credential->st_dev &&
            item->status.st_ino == credential->st_ino && !is_asked_for(walk, item->path, true))
            item->left_out = LEFT_CREDENTIAL;
}

int survey_take(const struct call *call, const char *root, const char *script, struct survey *out, struct error *err)
{
    struct walk walk = {.call = call, .root = root, .script = script, .survey = out};
    int result = add_item(out, root, 0, ".") ? walk_folder(&walk, 0, err) : error_errno(err, "could not open %s", root);

    for (const struct item *item = out->items; item < out->items + out->count; item++)
        if (item->left_out == LEFT_CREDENTIAL && S_ISREG(item->status.st_mode) && item->status.st_nlink > 1)
            leave_out_other_names(&walk, &item->status);
    strings_free(&walk.ignored);
    return result;
}

static size_t outermost_left_out(const struct survey *survey, size_t place)
{
    while (survey->items[survey->items[place].parent].left_out != COPIED)
        place = survey->items[place].parent;
    return place;
}

/* A folder has not been left out if nothing in it has, as when it is empty. */
static void keep_whole_folders(struct survey *survey)
{
    AUTO_FREE bool *lacks_something = mem_zeroed(survey->count);

    for (size_t i = survey->count; i-- > 1;) {
        struct item *item = &survey->items[i];

        if (S_ISDIR(item->status.st_mode) && !item->is_incomplete && !lacks_something[i] && item->left_out != LEFT_GIT)
            item->left_out = COPIED;
        lacks_something[item->parent] |= item->left_out != COPIED || lacks_something[i];
    }
}

void survey_add_left_out(struct survey *survey, const char *root)
{
    AUTO_FREE size_t *counts = mem_zeroed(survey->count * sizeof *counts); /* beneath each outermost folder */
    AUTO_STRINGS known = {0};
    size_t total = 0;

    for (size_t i = 0; i < survey->count; i++) {
        total += survey->items[i].left_out != COPIED;
        if (survey->items[survey->items[i].parent].left_out != COPIED)
            strings_add(&known, survey->items[i].path);
    }
    strings_sort(&known);
    for (size_t i = 0; i < survey->count; i++) {
        struct item *folder = &survey->items[i];
        size_t *count = folder->left_out == COPIED ? NULL : &counts[outermost_left_out(survey, i)];
        AUTO_STRINGS paths = {0};
        struct error ignored;

        if (!count || !S_ISDIR(folder->status.st_mode))
            continue;
        if (list_folder(root, folder, &paths, &ignored) < 0 || *count + paths.count > MOST_STAND_INS_OF_A_FOLDER ||
            total + paths.count > MOST_STAND_INS) {
            folder->is_incomplete = true;
            continue;
        }
        *count += paths.count;
        total += paths.count;
        for (size_t n = 0; n < paths.count; n++)
            if (!strings_sorted_has(&known, paths.items[n]))
                add_item(survey, root, i, paths.items[n]);
    }
    keep_whole_folders(survey);
}
