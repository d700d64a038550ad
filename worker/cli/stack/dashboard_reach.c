#include "cli/stack/dashboard_reach.h"

#include "common/files.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_PATHS 3

static bool may_enter(const struct stat *folder, const struct passwd *user)
{
    return folder->st_mode & (folder->st_uid == user->pw_uid   ? S_IXUSR
                              : folder->st_gid == user->pw_gid ? S_IXGRP
                                                               : S_IXOTH);
}

/* The outermost folder above path that is closed to the user, which the caller frees; or NULL. */
static char *first_closed_parent(const char *path, const struct passwd *user)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = span_string((struct span){path, (size_t)(slash - path)});
        struct stat status;

        if (stat(folder, &status) == 0 && !may_enter(&status, user))
            return folder;
        free(folder);
    }
    return NULL;
}

static int bind_read_only(const char *path, int fd, struct error *err)
{
    AUTO_FREE char *source = mem_printf("/proc/self/fd/%d", fd);
    AUTO_FREE char *parent = span_string((struct span){path, (size_t)(strrchr(path, '/') - path)});
    struct stat status;

    if (fstat(fd, &status) < 0)
        return error_errno(err, "could not look at %s", path);
    if (access(path, F_OK) == 0) /* It is not covered, or lies inside a folder that is already mounted. */
        return 0;
    if (folder_make(S_ISDIR(status.st_mode) ? path : parent, 0755, err) < 0 ||
        (!S_ISDIR(status.st_mode) && file_write(path, span_of(""), err) < 0))
        return -1;
    if (mount(source, path, NULL, MS_BIND, NULL) < 0 ||
        mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) < 0)
        return error_errno(err, "could not mount %s", path);
    return 0;
}

static int expose(const char *path, int fd, const struct passwd *user, struct error *err)
{
    AUTO_FREE char *closed = first_closed_parent(path, user);

    if (closed && mount("tmpfs", closed, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755,size=64k") < 0)
        return error_errno(err, "could not cover %s", closed);
    return bind_read_only(path, fd, err);
}

/* Opens every path before mounting anything, because covering one folder may hide several of them. */
static int expose_all(const char *const *paths, const struct passwd *user, struct error *err)
{
    int fds[MAX_PATHS], result = 0;
    size_t count = 0;

    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_errno(err, "could not make a mount namespace");
    for (; count < MAX_PATHS && paths[count]; count++)
        fds[count] = open(paths[count], O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            result = expose(paths[i], fds[i], user, err);
        if (fds[i] >= 0)
            close(fds[i]);
    }
    return result;
}

int dashboard_reach(const char *const *paths, const struct passwd *user, struct error *err)
{
    AUTO_FREE char *closed = NULL;

    for (size_t i = 0; paths[i] && !closed; i++)
        closed = first_closed_parent(paths[i], user);
    if (!closed || expose_all(paths, user, err) == 0)
        return 0;
    error_wrap(err, "%s may not enter %s", user->pw_name, closed);
    return error_hint(err, "Keep the dashboard and Node.js outside that folder: see dashboard_dir and node.");
}
