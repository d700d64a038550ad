#include "bridge/linger.h"

#include "common/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_LINGERING 256
#define LINGER_MS 30000
#define READ_BYTES (256 << 10)

struct lingering {
    uv_poll_t poll;
    uv_timer_t timer;
    int fd;
};

static int count;

static void on_closed(uv_handle_t *handle)
{
    struct lingering *lingering = handle->data;

    close(lingering->fd);
    free(lingering);
    count--;
}

static void end(uv_timer_t *timer)
{
    struct lingering *lingering = timer->data;

    uv_close((uv_handle_t *)&lingering->poll, on_closed); /* the first handle to be closed is called back last */
    uv_close((uv_handle_t *)timer, NULL);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    static char dropped[READ_BYTES];
    struct lingering *lingering = poll->data;
    ssize_t got = recv(lingering->fd, dropped, sizeof dropped, MSG_DONTWAIT);

    if (status < 0 || got == 0 || (got < 0 && errno != EAGAIN))
        end(&lingering->timer);
}

void linger_then_close(uv_loop_t *loop, int fd)
{
    struct lingering *lingering;

    if (count == MOST_LINGERING || shutdown(fd, SHUT_WR) < 0) {
        close(fd);
        return;
    }
    count++;
    lingering = mem_zeroed(sizeof *lingering);
    lingering->fd = fd;
    uv_poll_init(loop, &lingering->poll, fd);
    uv_timer_init(loop, &lingering->timer);
    lingering->poll.data = lingering->timer.data = lingering;
    uv_poll_start(&lingering->poll, UV_READABLE, on_readable);
    uv_timer_start(&lingering->timer, end, LINGER_MS, 0);
}
