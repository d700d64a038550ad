#include "executor/engine/docker_stream.h"

#define STDOUT_STREAM 1
#define LAST_STREAM 3

bool docker_stream_read(struct docker_stream *stream, struct span bytes, struct buf *out)
{
    const unsigned char *header = stream->header;

    while (bytes.length > 0) {
        size_t used = stream->left < bytes.length ? stream->left : bytes.length;

        if (used > 0) {
            if (header[0] == STDOUT_STREAM)
                buf_append(out, bytes.data, used);
            stream->left -= (uint32_t)used;
        } else {
            stream->header[stream->header_length++] = (unsigned char)bytes.data[used++];
        }
        bytes = (struct span){bytes.data + used, bytes.length - used};
        if (stream->header_length < sizeof stream->header)
            continue;
        stream->header_length = 0;
        if (header[0] > LAST_STREAM || header[1] || header[2] || header[3])
            return false;
        stream->left = (uint32_t)header[4] << 24 | (uint32_t)header[5] << 16 | (uint32_t)header[6] << 8 | header[7];
    }
    return true;
}
