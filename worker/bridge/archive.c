#include "bridge/archive.h"

#include "common/crypto.h"
#include "common/json.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zip.h>

#define TOO_LARGE "expands past the policy's limit (files_bytes)"
#define TOO_MANY "has more files than the policy's limit (files_count)"
#define DAMAGED "is not a whole zip archive that needs no password"
#define ENTRIES_PER_FILE 4 /* folders have entries too */
#define SPARE_ENTRIES 1000
#define DIRECTORY_BYTES_PER_ENTRY 256
#define UNIX_MODE_SHIFT 16 /* of an entry's external attributes */
#define PATH_MAX_BYTES 1024
#define JSON_BYTES_PER_FILE (PATH_MAX_BYTES + 64)
#define LARGE_FILE_BYTES 65536  /* as in runmoat_private.is_large */
#define BLOCK_BYTES (3 * 16384) /* a multiple of 3, so that the blocks' base64 can be joined */

/*
 * The archive, as libzip reads it. libzip loads the whole directory before it can say how many entries there are, and a
 * huge one would use up memory. So while it opens the archive, it may read only so many bytes.
 */
struct source {
    struct span bytes;
    size_t position;
    int64_t may_read;
    zip_error_t error;
};

static zip_int64_t serve_source(void *owner, void *data, zip_uint64_t length, zip_source_cmd_t command)
{
    struct source *source = owner;
    zip_stat_t *stat = data;
    zip_int64_t position;

    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT:
        stat->size = source->bytes.length;
        stat->valid |= ZIP_STAT_SIZE;
        return sizeof *stat;
    case ZIP_SOURCE_READ:
        length = MIN(length, source->bytes.length - source->position);
        source->may_read -= (int64_t)length;
        memcpy(data, source->bytes.data + source->position, length);
        source->position += length;
        return source->may_read < 0 ? -1 : (zip_int64_t)length;
    case ZIP_SOURCE_SEEK:
        position = zip_source_seek_compute_offset(source->position, source->bytes.length, data, length, &source->error);
        source->position = position < 0 ? source->position : (size_t)position;
        return MIN(position, 0);
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)source->position;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&source->error, data, length);
    default:
        return 0;
    }
}

struct opening {
    zip_t *zip;
    struct archive_limits *left;
    struct buf *json;
    int64_t bytes, small_bytes, count;
};

static void add_string(struct buf *json, const char *text)
{
    AUTO_JSON *string = mem_checked(cJSON_CreateString(text));
    AUTO_FREE char *printed = json_print(string);

    buf_add(json, span_of(printed));
}

/* Reads a whole block, unless the file ends first. */
static zip_int64_t read_block(zip_file_t *file, char block[BLOCK_BYTES])
{
    zip_int64_t length = 0, got = 0;

    while (length < BLOCK_BYTES && (got = zip_fread(file, block + length, (zip_uint64_t)(BLOCK_BYTES - length))) > 0)
        length += got;
    return got < 0 ? -1 : length;
}

/* An entry may declare a false size, so the limit is applied to the bytes that really come out. */
static const char *add_content(struct opening *opening, zip_uint64_t index)
{
    zip_file_t *file = zip_fopen_index(opening->zip, index, 0);
    struct archive_limits *left = opening->left;
    zip_int64_t got = -1, size = 0;
    char block[BLOCK_BYTES];

    while (file && left->bytes >= 0 && opening->json->length <= left->json_bytes &&
           (got = read_block(file, block)) > 0) {
        AUTO_FREE char *encoded = crypto_base64((struct span){block, (size_t)got});

        buf_add(opening->json, span_of(encoded));
        left->bytes -= got;
        size += got;
    }
    if (file)
        zip_fclose(file);
    opening->bytes += size;
    opening->small_bytes += size < LARGE_FILE_BYTES ? size : 0;
    return left->bytes < 0 ? TOO_LARGE : got < 0 ? DAMAGED : NULL;
}

/* Returns what is wrong, or NULL. SQL checks the paths. */
static const char *add_entry(struct opening *opening, zip_uint64_t index)
{
    const char *name = zip_get_name(opening->zip, index, ZIP_FL_ENC_GUESS), *fault;
    zip_uint32_t attributes = 0;
    zip_uint8_t system = 0;
    mode_t mode;

    if (!name || !text_is_valid(span_of(name)) ||
        zip_file_get_external_attributes(opening->zip, index, 0, &system, &attributes) < 0)
        return DAMAGED;
    mode = system == ZIP_OPSYS_UNIX ? attributes >> UNIX_MODE_SHIFT : 0;
    if (span_ends(span_of(name), "/"))
        return NULL;
    if ((mode & S_IFMT) != 0 && !S_ISREG(mode))
        return "has a link, or something else that is not a file";
    if (zip_name_locate(opening->zip, name, ZIP_FL_ENC_GUESS) != (zip_int64_t)index)
        return "has a name twice";
    if (--opening->left->files < 0)
        return TOO_MANY;
    buf_printf(opening->json, "%s", opening->count++ > 0 ? "," : "");
    add_string(opening->json, name);
    buf_printf(opening->json, ":{\"executable\":%s,\"base64\":\"", mode & S_IXUSR ? "true" : "false");
    fault = add_content(opening, index);
    buf_printf(opening->json, "\"}");
    return fault;
}

static const char *add_entries(struct opening *opening, struct span bytes)
{
    int64_t most_entries = ENTRIES_PER_FILE * MAX(opening->left->files, 0) + SPARE_ENTRIES;
    struct source source = {.bytes = bytes, .may_read = most_entries * DIRECTORY_BYTES_PER_ENTRY};
    zip_source_t *reader = mem_checked(zip_source_function_create(serve_source, &source, NULL));
    const char *fault;

    opening->zip = zip_open_from_source(reader, ZIP_RDONLY, NULL);
    if (!opening->zip) {
        zip_source_free(reader);
        return source.may_read < 0 ? TOO_MANY : DAMAGED;
    }
    source.may_read = INT64_MAX;
    fault = zip_get_num_entries(opening->zip, 0) > most_entries ? TOO_MANY : NULL;
    for (zip_int64_t i = 0;
         !fault && i < zip_get_num_entries(opening->zip, 0) && opening->json->length <= opening->left->json_bytes; i++)
        fault = add_entry(opening, (zip_uint64_t)i);
    zip_discard(opening->zip);
    return fault;
}

bool archive_open(struct span zip, struct archive_limits *left, struct buf *json)
{
    struct opening opening = {.left = left, .json = json};
    size_t start = json->length;
    const char *fault;

    buf_printf(json, "{\"files\":{");
    fault = add_entries(&opening, zip);
    if (fault) {
        json->length = start;
        buf_printf(json, "{\"error\":\"%s\"}", fault);
        return true;
    }
    buf_printf(json, "},\"bytes\":%" PRId64 ",\"small_bytes\":%" PRId64 ",\"count\":%" PRId64 "}", opening.bytes,
               opening.small_bytes, opening.count);
    return json->length <= left->json_bytes;
}

bool archives_open(struct span archives, struct archive_limits limits, struct buf *json)
{
    const char *before = "";

    buf_printf(json, "{");
    for (struct span key, zip; span_take_sized(&archives, &key) && span_take_sized(&archives, &zip); before = ",") {
        buf_printf(json, "%s\"%.*s\":", before, (int)key.length, key.data);
        if (!archive_open(zip, &limits, json))
            return false;
    }
    buf_printf(json, "}");
    return true;
}

size_t archives_most_json_bytes(struct archive_limits limits)
{
    return (size_t)(limits.bytes / 3 * 4 + (limits.files + SPARE_ENTRIES) * JSON_BYTES_PER_FILE);
}
