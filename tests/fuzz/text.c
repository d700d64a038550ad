/*
 * Repairing text: the result agrees with a second decoder's, wherever the bytes are cut.
 * The input is cuts, then the bytes.
 *
 * Links: support/utf8
 */
#include "common/text.h"
#include "support/fuzz.h"
#include "support/utf8.h"

static void repair_in_pieces(struct buf *out, struct span bytes, struct cuts cuts)
{
    AUTO_BUF held = {0};

    while (bytes.length > 0) {
        AUTO_FREE char *exact = NULL;

        buf_add(&held, fuzz_next_piece(&cuts, &bytes));
        exact = fuzz_exact_copy(buf_span(&held));
        buf_drop_front(&held, text_repair(out, (struct span){exact, held.length}, false));
        CHECK(held.length < 4);
    }
    text_repair(out, buf_span(&held), true);
}

void fuzz_one(struct span input)
{
    struct cuts cuts = fuzz_take_cuts(&input);
    AUTO_BUF expected = {0};
    AUTO_BUF whole = {0};
    AUTO_BUF pieces = {0};

    utf8_repair(&expected, input);
    CHECK(text_repair(&whole, input, true) == input.length);
    CHECK(whole.data && utf8_is_text(buf_span(&whole)));
    CHECK(span_equal(buf_span(&whole), buf_span(&expected)));
    repair_in_pieces(&pieces, input, cuts);
    CHECK(span_equal(buf_span(&pieces), buf_span(&whole)));
    CHECK(text_is_valid(input) == utf8_is_text(input));
    CHECK(text_is_plain(input) == utf8_is_plain(input));
}

void fuzz_seeds(void)
{
    /* A character on each side of every boundary. */
    static const char *const samples[] = {"plain\x7f",
                                          "\xc1\xbf\xc2\x80",
                                          "\xc2\xa0\xdf\xbf",
                                          "\xe0\x9f\xbf\xe0\xa0\x80",
                                          "\xed\x9f\xbf\xed\xa0\x80",
                                          "\xf0\x8f\xbf\xbf\xf0\x90\x80\x80",
                                          "\xf4\x8f\xbf\xbf\xf4\x90\x80\x80\xf5",
                                          "\xe2\x80\xa9",
                                          "\xe2\x81\xaa",
                                          "cut \xf0\x9f\x98"};
    AUTO_BUF seed = {0};

    for (size_t i = 0; i < COUNT(samples); i++) {
        buf_add(&seed, SEED_CUTS);
        buf_add(&seed, span_of(samples[i]));
        fuzz_seed(&seed);
    }
}
