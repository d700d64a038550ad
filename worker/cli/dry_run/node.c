#include "cli/dry_run/node.h"

#include "common/files.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define TIME_MAX_S 9000000000LL /* 64 bits of nanoseconds hold little more */
#define PARENT_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* An inode that is held open. Calls that take no descriptor reach it by name, which nothing can swap for a link. */
struct held {
    int fd;
    char name[sizeof "/proc/self/fd/2147483647"];
    struct stat status;
};

static void release(struct held *held)
{
    mem_close(&held->fd);
}

#define AUTO_HELD __attribute__((cleanup(release))) struct held

void node_free(struct node *node)
{
    mem_release(&node->identity);
    buf_free(&node->content);
    buf_free(&node->xattrs);
}

struct node node_copy(const struct node *node)
{
    struct node copy = *node;

    copy.identity = node->identity ? mem_string(node->identity) : NULL;
    copy.content = copy.xattrs = (struct buf){0};
    buf_add(&copy.content, buf_span(&node->content));
    buf_add(&copy.xattrs, buf_span(&node->xattrs));
    return copy;
}

int64_t node_mtime_ns(const struct stat *status)
{
    return MAX(-TIME_MAX_S, MIN(TIME_MAX_S, status->st_mtim.tv_sec)) * NS_PER_S + status->st_mtim.tv_nsec;
}

/* By the clock that the kernel stamps files with, so that a file which is written next is never the older. */
int64_t node_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int node_open_parent(int folder, const char *path)
{
    AUTO_FREE char *copy = mem_string(path);
    int fd = fcntl(folder, F_DUPFD_CLOEXEC, 0);

    for (char *name = copy, *slash; fd >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
        AUTO_CLOSE int parent = fd;

        *slash = '\0';
        fd = openat(parent, name, PARENT_FLAGS);
    }
    return fd;
}

static struct held hold(int folder, const char *path)
{
    AUTO_CLOSE int parent = node_open_parent(folder, path);
    struct held held = {.fd = parent < 0 ? -1 : openat(parent, basename(path), O_PATH | O_NOFOLLOW | O_CLOEXEC)};

    if (held.fd >= 0 && fstat(held.fd, &held.status) < 0)
        release(&held);
    snprintf(held.name, sizeof held.name, "/proc/self/fd/%d", held.fd);
    return held;
}

static enum node_type type_of(const struct held *held)
{
    mode_t mode = held->status.st_mode;

    if (held->fd < 0)
        return NODE_NONE;
    return S_ISREG(mode) ? NODE_FILE : S_ISLNK(mode) ? NODE_LINK : S_ISDIR(mode) ? NODE_FOLDER : NODE_SPECIAL;
}

static void add_sized(struct buf *out, const char *bytes, size_t length)
{
    buf_append(out, &(uint32_t){htonl((uint32_t)length)}, sizeof(uint32_t));
    buf_append(out, bytes, length);
}

/* Other attributes, such as a file's capabilities, grant power, and are not passed on. */
static void read_xattrs(const struct held *held, struct buf *out)
{
    static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t end = listxattr(held->name, names, sizeof names);

    for (ssize_t at = 0; at < end; at += (ssize_t)strlen(names + at) + 1) {
        struct span name = span_of(names + at);
        ssize_t length = getxattr(held->name, name.data, value, sizeof value);

        if (length >= 0 && (span_starts(name, "user.") || span_starts(name, "system.posix_acl_"))) {
            add_sized(out, name.data, name.length);
            add_sized(out, value, (size_t)length);
        }
    }
}

static int write_xattrs(const struct held *held, struct span rest)
{
    for (struct span name, value; span_take_sized(&rest, &name) && span_take_sized(&rest, &value);) {
        AUTO_FREE char *text = span_string(name);

        if (setxattr(held->name, text, value.data, value.length, 0) < 0)
            return -1;
    }
    return 0;
}

/* Fails for a file of more than most bytes. */
static int read_content(const struct held *held, size_t most, struct buf *out)
{
    AUTO_CLOSE int fd = -1;
    char target[PATH_MAX];
    struct error ignored;
    ssize_t length;

    if (type_of(held) == NODE_FILE) {
        fd = open(held->name, O_RDONLY | O_CLOEXEC);
        return fd < 0 ? -1 : file_read_fd(fd, "", most, out, &ignored);
    }
    length = type_of(held) == NODE_LINK ? readlinkat(held->fd, "", target, sizeof target) : 0;
    if (length > 0)
        buf_append(out, target, (size_t)length);
    return length < 0 ? -1 : 0;
}

int node_examine(int folder, const char *path, struct node *out)
{
    AUTO_HELD held = hold(folder, path);

    *out = (struct node){.type = type_of(&held), .owner = (uid_t)-1, .group = (gid_t)-1};
    if (held.fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
    out->mode = held.status.st_mode & ALLPERMS;
    out->mtime_ns = node_mtime_ns(&held.status);
    out->owner = held.status.st_uid;
    out->group = held.status.st_gid;
    out->identity = mem_printf("%ju:%ju", (uintmax_t)held.status.st_dev, (uintmax_t)held.status.st_ino);
    if (out->type == NODE_LINK)
        return read_content(&held, 0, &out->content);
    read_xattrs(&held, &out->xattrs);
    return 0;
}

static bool has_content(const struct held *held, const struct node *node)
{
    AUTO_BUF content = {0};

    if (type_of(held) == NODE_FILE && (size_t)held->status.st_size != node->content.length)
        return false;
    if (read_content(held, node->content.length, &content) < 0)
        return errno == EACCES && node_mtime_ns(&held->status) == node->mtime_ns;
    return span_equal(buf_span(&content), buf_span(&node->content));
}

bool node_is_at(int folder, const char *path, const struct node *node)
{
    AUTO_HELD held = hold(folder, path);

    return type_of(&held) == node->type && has_content(&held, node);
}

bool node_starts_at(int folder, const char *path, const struct node *node)
{
    AUTO_HELD held = hold(folder, path);
    AUTO_BUF content = {0};

    return type_of(&held) == NODE_FILE && read_content(&held, node->content.length, &content) == 0 &&
           span_equal(buf_span(&content), (struct span){buf_span(&node->content).data, content.length});
}

int node_list(int folder, const char *path, struct strings *names)
{
    AUTO_HELD held = hold(folder, path);
    struct error ignored;

    return held.fd < 0 ? -1 : folder_list(held.name, names, &ignored);
}

/* Only its owner may set a time, and others who may write it have moved the time by writing. */
static int set_time(const struct held *held, int64_t mtime_ns)
{
    int64_t fraction = (mtime_ns % NS_PER_S + NS_PER_S) % NS_PER_S;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {(mtime_ns - fraction) / NS_PER_S, fraction}};

    return utimensat(AT_FDCWD, held->name, times, 0) < 0 && errno != EPERM ? -1 : 0;
}

static int create(int parent, const char *name, const struct node *node)
{
    AUTO_CLOSE int fd = -1;

    if (node->type == NODE_LINK)
        return symlinkat(buf_span(&node->content).data, parent, name);
    if (node->type == NODE_FOLDER)
        return mkdirat(parent, name, S_IRWXU);
    fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd < 0 ? -1 : file_write_fd(fd, buf_span(&node->content));
}

int node_make(int folder, const char *path, const struct node *node)
{
    AUTO_CLOSE int parent = node_open_parent(folder, path);
    AUTO_HELD held =
        parent < 0 || create(parent, basename(path), node) < 0 ? (struct held){.fd = -1} : hold(parent, basename(path));
    mode_t mode = node->type == NODE_FOLDER ? node->mode | S_IRWXU : node->mode;

    if (held.fd < 0)
        return -1;
    /* Only root can give a file away. One that we keep must not run as us. */
    if (fchownat(held.fd, "", node->owner, node->group, AT_EMPTY_PATH) < 0)
        mode &= ~(mode_t)SET_ID_BITS;
    /* A file system that has no modes, such as FAT, refuses to set one. */
    if (node->type != NODE_LINK &&
        (write_xattrs(&held, buf_span(&node->xattrs)) < 0 || (chmod(held.name, mode) < 0 && errno != EPERM)))
        return -1;
    return set_time(&held, node->mtime_ns);
}

/* The file is emptied first, so that one which a crash cuts short is the start of its new content. */
static int rewrite(struct held *held, struct span content)
{
    AUTO_CLOSE int fd = -1;

    if (faccessat(AT_FDCWD, held->name, W_OK, AT_EACCESS) < 0)
        chmod(held->name, (held->status.st_mode & ALLPERMS) | S_IWUSR);
    fd = open(held->name, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return fd < 0 || file_write_fd(fd, content) < 0 ? -1 : fstat(held->fd, &held->status);
}

int node_update(int folder, const char *path, const struct node *node)
{
    AUTO_HELD held = hold(folder, path);

    if (type_of(&held) != node->type) {
        errno = held.fd < 0 ? errno : ESTALE;
        return -1;
    }
    if (node->type == NODE_FILE && !has_content(&held, node) && rewrite(&held, buf_span(&node->content)) < 0)
        return -1;
    if (node->type != NODE_LINK && (held.status.st_mode & ALLPERMS) != node->mode && chmod(held.name, node->mode) < 0)
        return -1;
    return node_mtime_ns(&held.status) == node->mtime_ns ? 0 : set_time(&held, node->mtime_ns);
}

int node_unlock(int folder, const char *path)
{
    AUTO_HELD held = hold(folder, path);

    if (type_of(&held) != NODE_FOLDER || faccessat(AT_FDCWD, held.name, R_OK | W_OK | X_OK, AT_EACCESS) == 0)
        return 0;
    return chmod(held.name, (held.status.st_mode & ALLPERMS) | S_IRWXU);
}

int node_move(int from_folder, const char *from, int to_folder, const char *to)
{
    AUTO_CLOSE int source = node_open_parent(from_folder, from);
    AUTO_CLOSE int target = source < 0 ? -1 : node_open_parent(to_folder, to);
    struct stat status;

    if (target < 0)
        return -1;
    /* NFS and many FUSE file systems lack RENAME_NOREPLACE. */
    if (fstatat(target, basename(to), &status, AT_SYMLINK_NOFOLLOW) == 0) {
        errno = EEXIST;
        return -1;
    }
    return renameat(source, basename(from), target, basename(to));
}
