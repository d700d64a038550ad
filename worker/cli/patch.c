#include "cli/patch.h"

#include "common/crypto.h"
#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define STALE_HINT "Nothing was changed. Run the script again on the folder as it is now."

/* New files are written in a staging folder, and old ones are moved there, so that every change can be undone. */
struct patch {
    int folder, stage;
    const struct changeset *changeset;
    size_t set_aside, put_in; /* how far each pass has come */
};

/* Opens the folder that holds the path, making it if asked. Returns -1 with errno set. */
static int open_parent(int folder, const char *path, bool make)
{
    AUTO_FREE char *copy = mem_string(path);
    int fd = openat(folder, ".", FOLDER_FLAGS);

    for (char *name = copy, *slash; fd >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
        AUTO_CLOSE int parent = fd;

        *slash = '\0';
        fd = make && mkdirat(parent, name, 0777) < 0 && errno != EEXIST ? -1 : openat(parent, name, FOLDER_FLAGS);
    }
    return fd;
}

static bool is_deleted(const struct changeset *changeset, struct span path)
{
    for (size_t i = 0; i < changeset->applicable && changeset->edits[i].action == DELETE; i++)
        if (span_is(path, changeset->edits[i].path))
            return true;
    return false;
}

static bool replaces_a_file(const struct changeset *changeset, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (is_deleted(changeset, (struct span){path, (size_t)(slash - path)}))
            return true;
    return false;
}

static int check_added(int parent, const struct changeset *changeset, const char *path, struct error *err)
{
    struct stat status;

    if (parent < 0 && (errno == ENOENT || replaces_a_file(changeset, path)))
        return 0;
    if (parent < 0)
        return error_set(err, "%s would be written through a link, or through something that is no folder", path);
    /*
     * A folder at the file's path is allowed for now, since the deletions may empty it. If they do not, all is undone.
     */
    if (fstatat(parent, basename(path), &status, AT_SYMLINK_NOFOLLOW) < 0 ? errno == ENOENT : S_ISDIR(status.st_mode))
        return 0;
    return error_set(err, "%s would be added, but exists", path);
}

static int check_edit(int folder, const struct changeset *changeset, const struct edit *edit, struct error *err)
{
    AUTO_FREE char *padded = mem_printf("/%s/", edit->path);
    AUTO_BUF content = {0};
    AUTO_CLOSE int parent = -1;
    AUTO_CLOSE int fd = -1;
    struct stat status;

    if (!path_stays_inside(span_of(edit->path)))
        return error_set(err, "%s is outside the folder", edit->path);
    if (strcasestr(padded, "/.git/"))
        return error_set(err, "%s is in .git, where nothing is ever applied", edit->path);
    parent = open_parent(folder, edit->path, false);
    if (edit->action == ADD)
        return check_added(parent, changeset, edit->path, err);
    if (parent >= 0)
        fd = openat(parent, basename(edit->path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        !(status.st_mode & S_IXUSR) == edit->was_executable ||
        file_read_fd(fd, edit->path, edit->before.length, &content, err) < 0 ||
        !span_equal(buf_span(&content), edit->before))
        return error_set(err, "%s has changed since the run", edit->path);
    return 0;
}

int patch_check(int folder, const struct changeset *changeset, struct error *err)
{
    for (size_t i = 0; i < changeset->applicable; i++)
        if (check_edit(folder, changeset, &changeset->edits[i], err) < 0)
            return error_hint(err, STALE_HINT);
    return 0;
}

static char *staged_name(const char *side, size_t index)
{
    return mem_printf("%s-%zu", side, index);
}

/* A modified file keeps its owner and mode, but for a change in whether it is executable. */
static int inherit(int fd, int folder, const struct edit *edit)
{
    AUTO_CLOSE int parent = open_parent(folder, edit->path, false);
    struct stat old;
    mode_t mode;

    if (parent < 0 || fstatat(parent, basename(edit->path), &old, AT_SYMLINK_NOFOLLOW) < 0 ||
        (fchown(fd, old.st_uid, old.st_gid) < 0 && errno != EPERM))
        return -1;
    mode = old.st_mode & 0777;
    if (edit->executable != edit->was_executable)
        mode = edit->executable ? mode | S_IXUSR | (mode & 0044) >> 2 : mode & 0666;
    return fchmod(fd, mode);
}

static int write_new(const struct patch *patch, size_t index)
{
    const struct edit *edit = &patch->changeset->edits[index];
    AUTO_FREE char *name = staged_name("new", index);
    AUTO_CLOSE int fd =
        openat(patch->stage, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, edit->executable ? 0777 : 0666);

    if (fd < 0 || file_write_fd(fd, edit->after) < 0 ||
        (edit->action == MODIFY && inherit(fd, patch->folder, edit) < 0))
        return -1;
    return fsync(fd);
}

static void remove_empty_parents(int folder, const char *path)
{
    AUTO_FREE char *copy = mem_string(path);

    for (char *slash; (slash = strrchr(copy, '/'));) {
        AUTO_CLOSE int parent = (*slash = '\0', open_parent(folder, copy, false));

        if (parent < 0 || unlinkat(parent, basename(copy), AT_REMOVEDIR) < 0)
            return;
    }
}

/* Moves the old or the new version of an edit's file between the stage and its place. */
static int move(const struct patch *patch, size_t index, const char *side, bool to_stage)
{
    const struct edit *edit = &patch->changeset->edits[index];
    AUTO_CLOSE int parent = open_parent(patch->folder, edit->path, !to_stage);
    AUTO_FREE char *name = staged_name(side, index);

    if (parent < 0)
        return -1;
    if (!to_stage)
        return renameat(patch->stage, name, parent, basename(edit->path));
    if (renameat(parent, basename(edit->path), patch->stage, name) < 0)
        return -1;
    if (edit->action == ADD)
        remove_empty_parents(patch->folder, edit->path);
    return 0;
}

/* Removes the folders that the deletions have emptied, if they stand where a file is to go. */
static void remove_emptied_folders(const struct patch *patch, const char *path)
{
    AUTO_FREE char *prefix = mem_printf("%s/", path);
    const struct edit *edits = patch->changeset->edits;

    for (size_t i = 0; i < patch->changeset->applicable && edits[i].action == DELETE; i++)
        if (span_starts(span_of(edits[i].path), prefix))
            remove_empty_parents(patch->folder, edits[i].path);
}

static int go_forward(struct patch *patch, struct error *err)
{
    const struct edit *edits = patch->changeset->edits;
    size_t count = patch->changeset->applicable;

    for (size_t i = 0; i < count; i++)
        if (edits[i].action != DELETE && write_new(patch, i) < 0)
            return error_errno(err, "could not write %s", edits[i].path);
    if (patch_check(patch->folder, patch->changeset, err) < 0)
        return -1;
    for (; patch->set_aside < count; patch->set_aside++)
        if (edits[patch->set_aside].action != ADD && move(patch, patch->set_aside, "old", true) < 0)
            return error_errno(err, "could not replace or delete %s", edits[patch->set_aside].path);
    for (; patch->put_in < count; patch->put_in++) {
        if (edits[patch->put_in].action == ADD)
            remove_emptied_folders(patch, edits[patch->put_in].path);
        if (edits[patch->put_in].action != DELETE && move(patch, patch->put_in, "new", false) < 0)
            return error_errno(err, "could not write %s", edits[patch->put_in].path);
    }
    for (size_t i = 0; i < count && edits[i].action == DELETE; i++)
        remove_empty_parents(patch->folder, edits[i].path);
    return 0;
}

static bool go_back(struct patch *patch)
{
    const struct edit *edits = patch->changeset->edits;
    bool whole = true;

    while (patch->put_in-- > 0)
        whole = (edits[patch->put_in].action == DELETE || move(patch, patch->put_in, "new", true) == 0) && whole;
    while (patch->set_aside-- > 0)
        whole = (edits[patch->set_aside].action == ADD || move(patch, patch->set_aside, "old", false) == 0) && whole;
    return whole;
}

int patch_apply(int folder, const struct changeset *changeset, struct error *err)
{
    struct patch patch = {.folder = folder, .stage = -1, .changeset = changeset};
    AUTO_FREE char *secret = crypto_secret();
    AUTO_FREE char *stage = mem_printf(".runmoat-%.8s", secret);
    AUTO_FREE char *stage_path = mem_printf("/proc/self/fd/%d/%s", folder, stage);
    sigset_t all, before;
    int result;

    if (mkdirat(folder, stage, 0700) < 0)
        return error_errno(err, "could not write in the folder");
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before); /* Ctrl-C waits until the folder is whole */
    patch.stage = openat(folder, stage, FOLDER_FLAGS);
    result = go_forward(&patch, err);
    if (result == 0 || go_back(&patch)) {
        folder_remove(stage_path);
        error_hint(err, STALE_HINT);
    } else {
        error_hint(err, "It could not all be taken back: the files as they were are in %s.", stage);
    }
    mem_close(&patch.stage);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}
