#include "bridge/archive.h"

#include "common/crypto.h"
#include "common/text.h"

#include <string.h>
#include <sys/stat.h>
#include <zip.h>

#define TOO_LARGE "expands past the policy's limit (files_bytes)"
#define TOO_MANY "has more files than the policy's limit (files_count)"
#define DAMAGED "is not a whole zip archive that needs no password"
#define ENTRIES_PER_FILE 4 /* folders have entries too */
#define SPARE_ENTRIES 1000
#define ENTRY_SIGNATURE "PK\1\2" /* begins each entry of a zip's central directory */
#define UNIX_MODE_SHIFT 16       /* of an entry's external attributes */

/*
 * libzip loads an archive's whole directory before it can say how many entries there are, so a huge one would use up
 * memory. Counting the entries' signatures first gives an upper bound.
 */
static bool has_too_many_entries(struct span zip, int64_t most)
{
    const char *end = zip.data + zip.length;
    size_t length = strlen(ENTRY_SIGNATURE);

    for (const char *at = zip.data; most >= 0 && (at = memmem(at, (size_t)(end - at), ENTRY_SIGNATURE, length));
         at += length)
        most--;
    return most < 0;
}

/* An entry may declare a false size, so the limit is applied to the bytes that really come out. */
static const char *inflate_entry(zip_t *zip, zip_uint64_t index, struct buf *content, int64_t *bytes_left)
{
    zip_file_t *file = zip_fopen_index(zip, index, 0);
    zip_int64_t got = -1;
    char block[32768];

    while (file && *bytes_left >= 0 && (got = zip_fread(file, block, sizeof block)) > 0) {
        buf_append(content, block, (size_t)got);
        *bytes_left -= got;
    }
    if (file)
        zip_fclose(file);
    return *bytes_left < 0 ? TOO_LARGE : got < 0 ? DAMAGED : NULL;
}

/* Returns what is wrong, or NULL. SQL checks the paths. */
static const char *add_entry(zip_t *zip, zip_uint64_t index, cJSON *files, int64_t *bytes_left, int64_t *files_left)
{
    const char *name = zip_get_name(zip, index, ZIP_FL_ENC_GUESS), *fault;
    AUTO_FREE char *encoded = NULL;
    zip_uint32_t attributes = 0;
    AUTO_BUF content = {0};
    zip_uint8_t system = 0;
    mode_t mode;
    cJSON *file;

    if (!name || !text_is_valid(span_of(name)) ||
        zip_file_get_external_attributes(zip, index, 0, &system, &attributes) < 0)
        return DAMAGED;
    mode = system == ZIP_OPSYS_UNIX ? attributes >> UNIX_MODE_SHIFT : 0;
    if (span_ends(span_of(name), "/"))
        return NULL;
    if ((mode & S_IFMT) != 0 && !S_ISREG(mode))
        return "has a link, or something else that is not a file";
    if (zip_name_locate(zip, name, ZIP_FL_ENC_GUESS) != (zip_int64_t)index)
        return "has a name twice";
    fault = --*files_left < 0 ? TOO_MANY : inflate_entry(zip, index, &content, bytes_left);
    if (fault)
        return fault;
    encoded = crypto_base64(buf_span(&content));
    file = cJSON_AddObjectToObject(files, name);
    cJSON_AddStringToObject(file, "base64", encoded);
    cJSON_AddBoolToObject(file, "executable", (mode & S_IXUSR) != 0);
    return NULL;
}

static const char *add_entries(struct span bytes, cJSON *files, int64_t *bytes_left, int64_t *files_left)
{
    zip_source_t *source = mem_checked(zip_source_buffer_create(bytes.data, bytes.length, 0, NULL));
    zip_t *zip = zip_open_from_source(source, ZIP_RDONLY, NULL);
    const char *fault = NULL;

    if (!zip) {
        zip_source_free(source);
        return DAMAGED;
    }
    for (zip_int64_t i = 0; !fault && i < zip_get_num_entries(zip, 0); i++)
        fault = add_entry(zip, (zip_uint64_t)i, files, bytes_left, files_left);
    zip_discard(zip);
    return fault;
}

cJSON *archive_open(struct span zip, int64_t *bytes_left, int64_t *files_left)
{
    cJSON *result = cJSON_CreateObject(), *files = cJSON_AddObjectToObject(result, "files");
    const char *fault = has_too_many_entries(zip, ENTRIES_PER_FILE * *files_left + SPARE_ENTRIES)
                            ? TOO_MANY
                            : add_entries(zip, files, bytes_left, files_left);

    if (fault) {
        cJSON_DeleteItemFromObjectCaseSensitive(result, "files");
        cJSON_AddStringToObject(result, "error", fault);
    }
    return result;
}

cJSON *archives_open(const cJSON *wanted)
{
    int64_t bytes_left = json_integer(wanted, "most_bytes", 0), files_left = json_integer(wanted, "most_files", 0);
    cJSON *results = cJSON_CreateObject();
    const cJSON *archive;

    cJSON_ArrayForEach (archive, json_get(wanted, "archives")) {
        AUTO_BUF zip = {0};

        if (cJSON_IsString(archive) && crypto_unbase64_into(span_of(archive->valuestring), &zip))
            cJSON_AddItemToObject(results, archive->string, archive_open(buf_span(&zip), &bytes_left, &files_left));
    }
    return results;
}
