#include "upload.h"

#include "../clock.h"
#include "../wire.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRAFT ".runmoat-upload"

static int32_t failure;
static char failed_path[WORKSPACE_PATH_MAX + 1];

/* Each of these three reads the content whatever happens, and returns 0 or an error number. */

static int write_file(int folder, const struct frame_file *head, size_t length)
{
    int fd = openat(folder, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
    int number = fd < 0 ? errno : 0;

    if ((wire_copy(fd, length) < 0 || fchmod(fd, head->mode) < 0) && !number)
        number = errno;
    if (fd >= 0)
        close(fd);
    return number;
}

static int write_link(int folder, size_t length)
{
    char *target = wire_read_text(length);
    int number = symlinkat(target, folder, DRAFT) < 0 ? errno : 0;

    free(target);
    return number;
}

static int write_in(int folder, const char *name, const struct frame_file *head, size_t length)
{
    struct timespec times[] = {time_of(head->mtime_ns), time_of(head->mtime_ns)};
    struct stat status;
    int number;

    if (head->type == TYPE_FOLDER) {
        free(wire_read_text(length));
        if (mkdirat(folder, name, head->mode) < 0 && errno != EEXIST)
            return errno;
        return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode) ? 0 : EEXIST;
    }
    unlinkat(folder, DRAFT, 0);
    number = head->type == TYPE_LINK ? write_link(folder, length) : write_file(folder, head, length);
    if (!number && (((head->flags & FILE_HAS_TIME) && utimensat(folder, DRAFT, times, AT_SYMLINK_NOFOLLOW) < 0) ||
                    renameat(folder, DRAFT, folder, name) < 0))
        number = errno;
    if (number)
        unlinkat(folder, DRAFT, 0);
    return number;
}

void upload_write(const char *path, const struct frame_file *head, size_t length)
{
    const char *name;
    int folder = workspace_open_parent(path, true, &name), number = errno;

    if (folder >= 0) {
        number = write_in(folder, name, head, length);
        close(folder);
    } else {
        wire_copy(-1, length);
    }
    if (number && !failure) {
        failure = number;
        snprintf(failed_path, sizeof failed_path, "%s", path);
    }
}

bool upload_report_failure(void)
{
    if (!failure)
        return false;
    wire_send(FRAME_NOT_WRITTEN, &failure, sizeof failure, failed_path, strlen(failed_path));
    failure = 0;
    return true;
}
