#include "workspace.h"

#include "identity.h"
#include "wire.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A file that came with the job. */
struct given {
    struct given *next;
    struct stat written;
    bool seen;
    char *path;
};

struct walk {
    struct frame_go left;
    bool full;
    char path[WORKSPACE_PATH_MAX + NAME_MAX + 2];
};

static struct given *given_list;
static void *given_by_path;

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct given *)a)->path, ((const struct given *)b)->path);
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        if (mkdir(path, 0755) < 0 && errno != EEXIST)
            wire_fault("make a folder in the workspace");
        *slash = '/';
    }
}

void workspace_receive(size_t length)
{
    /* Each file gets its own time in the past, so that any write shows, even one within this clock tick. */
    static long serial;
    const struct timespec stamp = {time(NULL) - 1, ++serial};
    struct given *file = calloc(1, sizeof *file);
    struct frame_file head;
    int fd;

    wire_read(&head, sizeof head);
    if (!file || !(file->path = calloc((size_t)head.path_length + 1, 1)))
        wire_fault("remember a file");
    wire_read(file->path, head.path_length);

    identity_create_as_program(true);
    make_parents(file->path);
    fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, head.executable ? 0755 : 0644);
    if (fd < 0 || wire_copy(fd, length - sizeof head - head.path_length) < 0 ||
        futimens(fd, (struct timespec[]){stamp, stamp}) < 0 || fstat(fd, &file->written) < 0)
        wire_fault("write a file to the workspace");
    close(fd);
    identity_create_as_program(false);

    file->next = given_list;
    given_list = file;
    if (!tsearch(file, &given_by_path, compare_paths))
        wire_fault("remember a file");
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool untouched(const struct stat *before, const struct stat *now)
{
    return before->st_ino == now->st_ino && before->st_size == now->st_size && before->st_mode == now->st_mode &&
           same_time(before->st_mtim, now->st_mtim) && same_time(before->st_ctim, now->st_ctim);
}

static void send_change(enum change_kind kind, bool executable, const char *path)
{
    struct frame_change head = {kind, executable};

    wire_send(FRAME_CHANGE, &head, sizeof head, path, strnlen(path, WORKSPACE_PATH_MAX));
}

/* Reports the current path, and returns true, if files_count allows. The first path past it is sent as TOO_MANY. */
static bool report(struct walk *walk, enum change_kind kind, bool executable)
{
    if (walk->left.files_count == 0) {
        if (!walk->full)
            send_change(CHANGE_TOO_MANY, false, walk->path);
        walk->full = true;
        return false;
    }
    walk->left.files_count--;
    send_change(kind, executable, walk->path);
    return true;
}

static void visit_file(struct walk *walk, int folder, const char *name, const struct stat *now)
{
    struct given **found = tfind(&(struct given){.path = walk->path}, &given_by_path, compare_paths);

    if (found) {
        (*found)->seen = true;
        if (untouched(&(*found)->written, now))
            return;
    }
    if (!S_ISREG(now->st_mode)) {
        report(walk, S_ISLNK(now->st_mode) ? CHANGE_LINK : CHANGE_SPECIAL, false);
    } else if ((uint64_t)now->st_size > walk->left.files_bytes) {
        report(walk, CHANGE_TOO_LARGE, false);
    } else if (report(walk, CHANGE_WRITTEN, now->st_mode & S_IXUSR)) {
        int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

        wire_send_file(FRAME_DATA, fd, (size_t)now->st_size);
        walk->left.files_bytes -= (uint64_t)now->st_size;
        close(fd);
    }
}

/* Visits the folder that the first length bytes of walk->path name. Takes ownership of fd. */
static void visit_folder(struct walk *walk, int fd, size_t length, int depth)
{
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    if (!folder)
        wire_fault("list the workspace");
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        size_t end = length + strlen(name);
        struct stat now;

        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        memcpy(walk->path + length, name, end - length + 1);
        if (fstatat(fd, name, &now, AT_SYMLINK_NOFOLLOW) < 0)
            wire_fault("examine the workspace");
        if (end > WORKSPACE_PATH_MAX || (S_ISDIR(now.st_mode) && depth == WORKSPACE_DEPTH_MAX)) {
            report(walk, CHANGE_TOO_DEEP, false);
        } else if (S_ISDIR(now.st_mode)) {
            walk->path[end] = '/';
            visit_folder(walk, openat(fd, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), end + 1, depth + 1);
        } else {
            visit_file(walk, fd, name, &now);
        }
    }
    closedir(folder);
}

void workspace_send_changes(const struct frame_go *limits)
{
    struct walk walk = {.left = *limits};

    visit_folder(&walk, open(".", O_DIRECTORY | O_CLOEXEC), 0, 1);
    for (const struct given *file = given_list; file; file = file->next)
        if (!file->seen)
            send_change(CHANGE_DELETED, false, file->path);
}
