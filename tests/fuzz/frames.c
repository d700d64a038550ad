/*
 * Taking frames from a stream: no byte is lost or invented, no frame is over the ceiling, and cuts change nothing.
 * The input is cuts, then the stream.
 *
 * Links: executor/engine/frames
 */
#include "executor/engine/frames.h"
#include "support/fuzz.h"

#include <string.h>

static void check_head(struct frame frame)
{
    struct span payload = frame.payload;
    struct frame_exit head;
    bool taken = frame_head(&frame, &head, sizeof head);

    CHECK(taken == (payload.length >= sizeof head));
    if (taken)
        CHECK(span_equal(SPAN_OF_STRUCT(head), fuzz_take(&payload, sizeof head)));
    CHECK(frame.payload.data == payload.data && frame.payload.length == payload.length);
}

/* Moves each whole frame from one buffer to the other, by taking it and putting it. Returns the last answer. */
static int move_frames(struct buf *from, struct buf *to)
{
    AUTO_FREE char *exact = fuzz_exact_copy(buf_span(from));
    struct span rest = {exact, from->length};
    struct frame_header next = {0};
    struct frame frame;
    int taken;

    while ((taken = frame_take(&rest, &frame)) > 0) {
        CHECK(frame.payload.length <= FRAME_MAX_BYTES);
        check_head(frame);
        frame_put(to, frame.type, &frame.payload, 1);
    }
    if (rest.length >= sizeof next)
        memcpy(&next, rest.data, sizeof next);
    CHECK((taken < 0) == (next.length > FRAME_MAX_BYTES));
    CHECK(rest.length < sizeof next + next.length || taken < 0);
    buf_drop_front(from, from->length - rest.length);
    return taken;
}

void fuzz_one(struct span input)
{
    struct cuts cuts = fuzz_take_cuts(&input);
    AUTO_BUF left = {0};
    AUTO_BUF whole = {0};
    AUTO_BUF held = {0};
    AUTO_BUF pieces = {0};
    int at_once, in_pieces = 0;

    buf_add(&left, input);
    at_once = move_frames(&left, &whole);
    for (struct span rest = input; rest.length > 0 && in_pieces == 0;) {
        buf_add(&held, fuzz_next_piece(&cuts, &rest));
        in_pieces = move_frames(&held, &pieces);
    }
    CHECK(in_pieces == at_once && span_equal(buf_span(&pieces), buf_span(&whole)));
    buf_add(&whole, buf_span(&left));
    CHECK(span_equal(buf_span(&whole), input));
}

void fuzz_seeds(void)
{
    static const uint32_t lengths[] = {0, 7, 8, 300, FRAME_MAX_BYTES, FRAME_MAX_BYTES + 1};
    AUTO_BUF seed = {0};

    for (size_t i = 0; i < COUNT(lengths); i++) {
        struct frame_header header = {FRAME_STDOUT, lengths[i]};

        buf_add(&seed, SEED_CUTS);
        buf_add(&seed, SPAN_OF_STRUCT(header));
        fuzz_put_filler(&seed, 'x', lengths[i]);
        frame_put(&seed, FRAME_DONE, NULL, 0);
        fuzz_seed(&seed);
    }
}
