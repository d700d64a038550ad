/*
 * Docker's framing: exactly the payloads of stdout come out, and a bad header is refused, wherever the stream is cut.
 * The input is cuts, then the stream.
 *
 * Links: executor/engine/docker_stream
 */
#include "executor/engine/docker_stream.h"
#include "support/fuzz.h"

#include <endian.h>
#include <string.h>

static bool read_at_once(struct span bytes, struct buf *out)
{
    uint32_t header[2];

    while (bytes.length >= sizeof header) {
        struct span payload;

        memcpy(header, fuzz_take(&bytes, sizeof header).data, sizeof header);
        if (le32toh(header[0]) > 3)
            return false;
        payload = fuzz_take(&bytes, be32toh(header[1]));
        if (le32toh(header[0]) == 1)
            buf_add(out, payload);
    }
    return true;
}

void fuzz_one(struct span input)
{
    struct cuts cuts = fuzz_take_cuts(&input);
    struct docker_stream stream = {0};
    AUTO_BUF expected = {0};
    AUTO_BUF whole = {0};
    AUTO_BUF pieces = {0};
    bool well_formed = read_at_once(input, &expected), accepted = true;

    CHECK(docker_stream_read(&(struct docker_stream){0}, input, &whole) == well_formed);
    CHECK(span_equal(buf_span(&whole), buf_span(&expected)));
    while (accepted && input.length > 0) {
        struct span piece = fuzz_next_piece(&cuts, &input);
        AUTO_FREE char *exact = fuzz_exact_copy(piece);

        accepted = docker_stream_read(&stream, (struct span){exact, piece.length}, &pieces);
    }
    CHECK(accepted == well_formed && span_equal(buf_span(&pieces), buf_span(&expected)));
}

void fuzz_seeds(void)
{
    static const uint32_t lengths[] = {0, 5, 300, 70000};
    AUTO_BUF seed = {0};

    for (size_t i = 0; i < COUNT(lengths); i++) {
        buf_add(&seed, SEED_CUTS);
        for (uint32_t stream = 0; stream <= 4; stream++) {
            buf_append(&seed, (uint32_t[]){htole32(stream), htobe32(lengths[i])}, 8);
            fuzz_put_filler(&seed, (char)('a' + stream), lengths[i]);
        }
        fuzz_seed(&seed);
    }
}
