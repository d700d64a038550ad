#include "cli/stack/health_check.h"

#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define ANSWER_MAX_BYTES 65536

/* A socket's path may be only 107 bytes long, so it is reached through a descriptor of its folder. */
static struct sockaddr_un address_in(int folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s.socket", folder, name);
    return address;
}

int health_check_listen(const struct config *config, const char *name)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    AUTO_CLOSE int folder = open(config->state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = address_in(folder, name);

    unlink(address.sun_path);
    /* "runmoat status" does not need root. */
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(address.sun_path, 0666) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        mem_close(&fd);
    return fd;
}

cJSON *health_check_ask(const struct config *config, const char *name, int timeout_ms, bool *timed_out)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    AUTO_CLOSE int folder = open(config->state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = address_in(folder, name);
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    AUTO_BUF text = {0};
    struct error ignored;

    *timed_out = false;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        file_read_fd(fd, name, ANSWER_MAX_BYTES, &text, &ignored) < 0) {
        *timed_out = errno == EAGAIN;
        return NULL;
    }
    return json_parse(buf_span(&text).data, &ignored);
}
