/*
 * What a model's server sends: it always has an ending, and the same one wherever the stream is cut. The input is cuts,
 * then the stream.
 *
 * Links: agent/chat_stream
 */
#include "agent/chat_stream.h"
#include "support/fuzz.h"

void fuzz_one(struct span input)
{
    struct cuts cuts = fuzz_take_cuts(&input);
    struct answer whole = {0}, pieces = {0}, refused = {0};
    AUTO_FREE char *text = span_string(input);
    AUTO_BUF first = {0};
    AUTO_BUF second = {0};

    chat_stream_refusal(500, text, &refused);
    chat_stream_feed(&first, input, &whole);
    chat_stream_end(&first, &whole);
    while (input.length > 0)
        chat_stream_feed(&second, fuzz_next_piece(&cuts, &input), &pieces);
    chat_stream_end(&second, &pieces);
    CHECK(refused.ending > ENDING_CUT_OFF && whole.ending != ENDING_NONE && whole.ending == pieces.ending);
    CHECK(span_equal(buf_span(&whole.reply), buf_span(&pieces.reply)));
    buf_free(&whole.reply);
    buf_free(&pieces.reply);
}

void fuzz_seeds(void)
{
    static const char *const seeds[] = {
        "{\"message\": {\"content\": \"a\"}}\n{\"done\": true, \"done_reason\": \"length\", \"eval_count\": 1}\n",
        "data: {\"choices\": [{\"delta\": {\"content\": \"a\"}, \"finish_reason\": \"stop\"}]}\r\n\r\ndata: [DONE]\n",
        ": hello\nerror: {\"message\": \"context size\"}\n", "{\"error\": {\"message\": \"no\"}}"};
    AUTO_BUF seed = {0};

    for (size_t i = 0; i < COUNT(seeds); i++) {
        buf_add(&seed, SEED_CUTS);
        buf_add(&seed, span_of(seeds[i]));
        fuzz_seed(&seed);
    }
}
