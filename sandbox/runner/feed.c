#include "feed.h"

#include "wire.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static char *held;
static size_t written, length;
static bool has_ended;

bool feed_is_waiting(void)
{
    return written < length;
}

void feed_receive(size_t more)
{
    if (more > FRAME_MAX_BYTES)
        wire_out_of_turn();
    if (!feed_is_waiting())
        written = length = 0;
    held = wire_allocated(realloc(held, length + more + 1));
    wire_read(held + length, more);
    length += more;
    has_ended = has_ended || more == 0;
}

void feed_write(int *channel)
{
    ssize_t taken = feed_is_waiting() && *channel >= 0 ? write(*channel, held + written, length - written) : 0;
    bool is_closed = *channel < 0 || (taken < 0 && errno != EAGAIN);

    written = is_closed ? length : written + (taken > 0 ? (size_t)taken : 0);
    if (*channel < 0 || !(is_closed || (has_ended && !feed_is_waiting())))
        return;
    shutdown(*channel, SHUT_WR); /* a socket stays open for its replies */
    close(*channel);
    *channel = -1;
}

void feed_reset(void)
{
    free(held);
    held = NULL;
    written = length = 0;
    has_ended = false;
}
