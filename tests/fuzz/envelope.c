/*
 * The parts of a request that the bridge reads: whatever is accepted becomes JSON that PostgreSQL takes as text, and a
 * key in the path leaves it. The input is a path, a name and a value, a line each.
 *
 * Links: bridge/envelope common/crypto
 */
#include "bridge/envelope.h"
#include "common/text.h"
#include "support/fuzz.h"

#include <string.h>

static void check_small_parsers(const char *path, const char *name, struct span value)
{
    AUTO_FREE char *secret = envelope_first_message(value);
    char run_id[UUID_SIZE];

    CHECK(!secret || (text_is_plain(span_of(secret)) && strlen(secret) <= SECRET_MAX_BYTES));
    CHECK(!envelope_stream_of(path, run_id) || strspn(run_id, "0123456789abcdef-") == UUID_SIZE - 1);
    CHECK(!envelope_is_cursor(name) || (strlen(name) < CURSOR_SIZE && strspn(name, "0123456789.") == strlen(name)));
    CHECK(!envelope_origin_is_listed(name, path) || strcasestr(path, name));
}

void fuzz_one(struct span input)
{
    struct span first = span_of(""), second = span_of("");
    AUTO_FREE char *path = span_next_line(&input, &first) ? span_string(first) : mem_string("");
    AUTO_FREE char *name = span_next_line(&input, &second) ? span_string(second) : mem_string("");
    AUTO_FREE char *value = span_string(input);
    AUTO_JSON *envelope = envelope_new("GET", path, "127.0.0.1");
    AUTO_FREE char *printed = NULL;

    check_small_parsers(path, name, input);
    if (!envelope)
        return;
    CHECK(span_ends(span_of(path), json_string(envelope, "path")));
    CHECK(!json_get(envelope, "secret") == (strcmp(path, json_string(envelope, "path")) == 0));
    envelope_add_argument(envelope, second, input);
    envelope_add_header(envelope, name, value);
    printed = json_print(envelope);
    CHECK(text_is_valid(span_of(printed)) && !json_has_repeats(envelope));
    CHECK(!json_get(envelope, "resume") && !json_get(envelope, "unpacked") && !json_get(envelope, "abandoned"));
}

void fuzz_seeds(void)
{
    static const char *const seeds[] = {
        "/k/key/api/v2/runtimes\nX-Auth-Token\nother",
        "/v1/runs\nAuthorization\nBearer  key",
        "/mcp\nMcp-Name\n\xc3\xa9",
        "/v1/runs/0B7E3F2A-5c1d-4e8f-9a6b-2d4c6e8f0a1b/stream\n1.2.3.4\n{\"token\": \"key\"}",
        "https://a.example/, http://b\nhttp://B\n",
        "/\nresume\n{}"};
    AUTO_BUF seed = {0};

    for (size_t i = 0; i < COUNT(seeds); i++) {
        buf_add(&seed, span_of(seeds[i]));
        fuzz_seed(&seed);
    }
}
