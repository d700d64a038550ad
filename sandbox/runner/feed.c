#include "feed.h"

#include "wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static char block[FRAME_MAX_BYTES];
static size_t written, length;

bool feed_is_waiting(void)
{
    return written < length;
}

static void end_input(struct child *child)
{
    if (child->input >= 0) {
        shutdown(child->input, SHUT_WR); /* a socket stays open for its replies */
        close(child->input);
    }
    child->input = -1;
    written = length;
}

static void read_frame(void)
{
    struct frame_header frame;

    wire_read(&frame, sizeof frame);
    errno = EPROTO;
    if (frame.type != FRAME_INPUT || frame.length > sizeof block)
        wire_fault("understand a frame");
    wire_read(block, frame.length);
    written = 0;
    length = frame.length;
}

void feed_child(struct child *child)
{
    ssize_t taken;

    if (!feed_is_waiting())
        read_frame();
    taken = length > 0 && child->input >= 0 ? write(child->input, block + written, length - written) : 0;
    if (taken > 0)
        written += (size_t)taken;
    else if (taken == 0 || errno != EAGAIN)
        end_input(child); /* the worker has ended it, or the child has closed it */
}
