/* Docker's framing of an attached container's output. The payloads are hostile, and may be cut anywhere. */
#pragma once

#include "common/buf.h"

#include <stdint.h>

/* Starts as {0}. */
struct docker_stream {
    unsigned char header[8]; /* the stream, three zeros, and a big-endian length */
    size_t header_length;
    uint32_t left;
};

/* Appends what the bytes hold of stdout, and drops the rest. False if they are not Docker's framing. */
bool docker_stream_read(struct docker_stream *stream, struct span bytes, struct buf *out);
