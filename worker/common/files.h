/* Whole files and folders. When a system call fails, errno is left set as well as the error. */
#pragma once

#include "common/buf.h"

#include <sys/types.h>

#define FILE_BLOCK_BYTES 65536   /* for one read */
#define FILE_WALK_DESCRIPTORS 16 /* that nftw may hold open */

/* Appends all of fd, or fails once there is more than limit. name is for messages. */
int file_read_fd(int fd, const char *name, size_t limit, struct buf *out, struct error *err);
int file_read(const char *path, size_t limit, struct buf *out, struct error *err);

/* Returns a short file's first line, which the caller frees, or NULL. */
char *file_read_line(const char *path, struct error *err);

int file_write_fd(int fd, struct span content);

/* Makes or overwrites a file, with no promise that it survives a crash. */
int file_write(const char *path, struct span content, struct error *err);

/* Replaces a file atomically and durably. An owner of -1 keeps the caller's. */
int file_replace(const char *path, struct span content, mode_t mode, uid_t owner, struct error *err);

/* Makes a folder, and its parents with mode 0755, whatever the umask. */
int folder_make(const char *path, mode_t mode, struct error *err);

/* Adds the sorted names in a folder. */
int folder_list(const char *path, struct strings *names, struct error *err);

/* Removes a tree as far as it can, following no link and crossing no mount. */
void folder_remove(const char *path);

/* True for a relative path with no NUL and no empty, "." or ".." part. */
bool path_stays_inside(struct span path);
