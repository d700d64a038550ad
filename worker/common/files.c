#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORT_FILE_MAX_BYTES 65536

int file_read_fd(int fd, const char *name, size_t limit, struct buf *out, struct error *err)
{
    char block[FILE_BLOCK_BYTES];
    size_t total = 0;

    buf_append(out, "", 0);
    for (ssize_t got; (got = read(fd, block, sizeof block)) != 0;) {
        if (got < 0)
            return error_errno(err, "could not read %s", name);
        total += (size_t)got;
        if (total > limit) {
            errno = EFBIG;
            return error_set(err, "%s is larger than the limit of %zu bytes", name, limit);
        }
        buf_append(out, block, (size_t)got);
    }
    return 0;
}

int file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? error_errno(err, "could not open %s", path) : file_read_fd(fd, path, limit, out, err);
}

char *file_read_line(const char *path, struct error *err)
{
    AUTO_BUF content = {0};

    if (file_read(path, SHORT_FILE_MAX_BYTES, &content, err) < 0)
        return NULL;
    return span_string((struct span){content.data, strcspn(buf_span(&content).data, "\n")});
}

int file_write_fd(int fd, struct span content)
{
    for (size_t at = 0; at < content.length;) {
        /* Writing a cgroup's memory limit fails with EINTR whenever a signal is pending, SA_RESTART or not. */
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, content.data + at, content.length - at));

        if (written < 0)
            return -1;
        at += (size_t)written;
    }
    return 0;
}

int file_write(const char *path, struct span content, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    return fd < 0 || file_write_fd(fd, content) < 0 ? error_errno(err, "could not write %s", path) : 0;
}

int file_replace(const char *path, struct span content, mode_t mode, uid_t owner, struct error *err)
{
    AUTO_FREE char *temporary = mem_printf("%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, "could not write %s", path);
    if (file_write_fd(fd, content) < 0 || fchown(fd, owner, (gid_t)-1) < 0 || fchmod(fd, mode) < 0 || fsync(fd) < 0 ||
        rename(temporary, path) < 0) {
        error_errno(err, "could not write %s", path);
        unlink(temporary);
        return -1;
    }
    return 0;
}

static int make_one(const char *path, mode_t mode, struct error *err)
{
    if (mkdir(path, mode) == 0 ? chmod(path, mode) == 0 : errno == EEXIST)
        return 0;
    return error_errno(err, "could not make the folder %s", path);
}

int folder_make(const char *path, mode_t mode, struct error *err)
{
    AUTO_FREE char *parent = mem_string(path);

    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (make_one(parent, 0755, err) < 0)
            return -1;
        *slash = '/';
    }
    return make_one(path, mode, err);
}

int folder_list(const char *path, struct strings *names, struct error *err)
{
    DIR *folder = opendir(path);

    if (!folder)
        return error_errno(err, "could not list %s", path);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strings_add(names, entry->d_name);
    closedir(folder);
    strings_sort(names);
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_one, FILE_WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool path_stays_inside(struct span path)
{
    AUTO_FREE char *padded = mem_printf("/%.*s/", (int)path.length, path.data);

    return !memchr(path.data, '\0', path.length) && !strstr(padded, "//") && !strstr(padded, "/./") &&
           !strstr(padded, "/../");
}
