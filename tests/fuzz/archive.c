/*
 * A zip archive gives files within the limits, with names that are text, or an error.
 *
 * Links: bridge/archive common/crypto
 */
#include "bridge/archive.h"
#include "common/json.h"
#include "common/text.h"
#include "support/fuzz.h"

#include <string.h>
#include <zip.h>

#define MOST_BYTES 3000
#define MOST_FILES 3

void fuzz_one(struct span input)
{
    struct archive_limits left = {MOST_BYTES, MOST_FILES, SIZE_MAX};
    AUTO_BUF text = {0};
    struct error ignored;
    AUTO_JSON *result = archive_open(input, &left, &text) ? json_parse(text.data, &ignored) : NULL;
    const cJSON *files = json_get(result, "files"), *file;
    size_t encoded = 0;

    CHECK(!files != !json_string(result, "error") && cJSON_GetArraySize(files) <= MOST_FILES);
    cJSON_ArrayForEach (file, files) {
        CHECK(text_is_valid(span_of(file->string)));
        encoded += strlen(json_string(file, "base64"));
    }
    CHECK(encoded <= MOST_BYTES / 3 * 4 + 4 * MOST_FILES && !json_has_repeats(result));
}

static void seed_with(int count, size_t size)
{
    static const char zeros[2 * MOST_BYTES];
    zip_source_t *source = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(source, ZIP_TRUNCATE, NULL);
    AUTO_BUF seed = {0};
    char bytes[4096];

    zip_source_keep(source);
    for (int i = 0; i < count; i++) {
        const char name[] = {'d', '/', (char)('a' + i), '\0'};
        zip_int64_t index = zip_file_add(zip, name, zip_source_buffer(zip, zeros, size, 0), 0);

        zip_file_set_dostime(zip, (zip_uint64_t)index, 0, 33, 0); /* so that the seed is the same each time */
    }
    CHECK(zip_close(zip) == 0 && zip_source_open(source) == 0);
    buf_append(&seed, bytes, (size_t)zip_source_read(source, bytes, sizeof bytes));
    zip_source_close(source);
    zip_source_free(source);
    fuzz_seed(&seed);
}

void fuzz_seeds(void)
{
    seed_with(2, 10);
    seed_with(MOST_FILES + 1, 0);
    seed_with(1, MOST_BYTES + 1);
}
