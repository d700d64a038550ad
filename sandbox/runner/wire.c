#include "wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char block[FRAME_MAX_BYTES];

static int write_all(int fd, const char *data, size_t length)
{
    while (length > 0) {
        ssize_t written = write(fd, data, length);

        if (written < 0)
            return -1;
        data += written;
        length -= (size_t)written;
    }
    return 0;
}

void wire_read(void *data, size_t length)
{
    for (char *next = data; length > 0;) {
        ssize_t got = read(STDIN_FILENO, next, length);

        if (got <= 0)
            _exit(0);
        next += got;
        length -= (size_t)got;
    }
}

char *wire_read_text(size_t length)
{
    char *text = wire_allocated(calloc(length + 1, 1));

    wire_read(text, length);
    return text;
}

struct frame_header wire_next_frame(void)
{
    struct frame_header frame;

    wire_read(&frame, sizeof frame);
    return frame;
}

int wire_copy(int fd, size_t length)
{
    int failure = 0;

    while (length > 0) {
        size_t piece = length < sizeof block ? length : sizeof block;

        wire_read(block, piece);
        if (!failure && write_all(fd, block, piece) < 0)
            failure = errno;
        length -= piece;
    }
    errno = failure;
    return failure ? -1 : 0;
}

void wire_send(enum frame_type type, const void *head, size_t head_length, const void *tail, size_t tail_length)
{
    static char frame[sizeof(struct frame_header) + FRAME_MAX_BYTES];
    struct frame_header header = {type, (uint32_t)(head_length + tail_length)};

    if (header.length > FRAME_MAX_BYTES)
        _exit(1);
    memcpy(frame, &header, sizeof header);
    if (head_length > 0)
        memcpy(frame + sizeof header, head, head_length);
    if (tail_length > 0)
        memcpy(frame + sizeof header + head_length, tail, tail_length);
    if (write_all(STDOUT_FILENO, frame, sizeof header + header.length) < 0)
        _exit(1);
}

void wire_send_file(enum frame_type type, int fd, size_t length)
{
    while (length > 0) {
        ssize_t got = read(fd, block, length < sizeof block ? length : sizeof block);

        if (got < 0)
            wire_fault("read a file back");
        if (got == 0)
            return;
        wire_send(type, block, (size_t)got, NULL, 0);
        length -= (size_t)got;
    }
}

void wire_fault(const char *what)
{
    int32_t number = errno;

    wire_send(FRAME_FAULT, &number, sizeof number, what, strlen(what));
    _exit(1);
}

void wire_out_of_turn(void)
{
    errno = EPROTO;
    wire_fault("understand a frame");
}

void *wire_allocated(void *pointer)
{
    if (!pointer)
        wire_fault("allocate memory");
    return pointer;
}
