#include "outbox.h"

#include "wire.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct box {
    const char *path;
    enum frame_type frame;
    int fd;
    uint64_t limit;
};

static struct box displays = {"/build/displays", FRAME_DISPLAYS, -1, 0}, result = {RESULT_PATH, FRAME_RESULT, -1, 0};

/* Removes the file, and returns its descriptor. */
static int take(struct box *box)
{
    int fd = box->fd;

    unlink(box->path);
    box->fd = -1;
    return fd;
}

static void make(struct box *box)
{
    if (box->fd >= 0)
        return;
    box->fd = open(box->path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (box->fd < 0 || fchmod(box->fd, 0666) < 0)
        wire_fault("make the files for displays and the result");
}

void outbox_open(uint64_t display_bytes)
{
    if (result.fd >= 0)
        close(take(&result));
    displays.limit = display_bytes;
    result.limit = display_bytes > 0 ? RESULT_MAX_BYTES : 0;
    if (display_bytes > 0)
        make(&displays);
    make(&result);
}

static void send_box(struct box *box)
{
    struct stat file;
    int fd;

    if (box->fd < 0 || box->limit == 0 || fstat(box->fd, &file) < 0 || file.st_size == 0)
        return;
    fd = take(box);
    wire_send_file(box->frame, fd, MIN((uint64_t)file.st_size, box->limit + 1));
    close(fd);
}

void outbox_send(void)
{
    send_box(&displays);
    send_box(&result);
}
