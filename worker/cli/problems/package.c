#include "cli/problems/package.h"

#include "common/files.h"
#include "common/text.h"
#include "common/text_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

#define MOST_PATHS 100000
#define MOST_DEPTH 16
/* The most that any policy lets one case's input be. */
#define FILE_MAX_BYTES (128 << 20)

static bool is_litter(const char *path)
{
    AUTO_FREE char *enclosed = mem_printf("/%s/", path);

    return strstr(enclosed, "/._") || strstr(enclosed, "/__MACOSX/") || strstr(enclosed, "/.DS_Store/") ||
           strstr(enclosed, "/.git/");
}

static int add_path(struct package *package, const char *path, struct error *err)
{
    if (package->paths.count == MOST_PATHS)
        return error_set(err, "it has more than %d files", MOST_PATHS);
    if (!text_is_plain(span_of(path)))
        return error_set(err, "a file's name is not UTF-8, or has a control character");
    strings_add(&package->paths, path);
    return 0;
}

/* Links are followed, since groups often share cases by them, but only within the package. */
static int list_folder(struct package *package, const char *folder, int depth,
                       struct error *err) /* NOLINT(misc-no-recursion) */
{
    AUTO_FREE char *full = mem_printf("%s%s", package->root, folder);
    AUTO_STRINGS names = {0};

    if (depth > MOST_DEPTH)
        return error_set(err, "%s is more than %d folders deep", folder, MOST_DEPTH);
    if (folder_list(full, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = mem_printf("%s%s", folder, names.items[i]);
        AUTO_FREE char *inner = mem_printf("%s/", path);
        AUTO_FREE char *given = mem_printf("%s%s", package->root, path);
        AUTO_FREE char *real = realpath(given, NULL);
        struct stat status;

        if (is_litter(path))
            continue;
        if (!real || stat(real, &status) < 0)
            return error_errno(err, "could not read %s", path);
        if (!span_starts(span_of(real), package->root) || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
            return error_set(err, "%s is neither a file nor a folder within the package", path);
        if ((S_ISDIR(status.st_mode) ? list_folder(package, inner, depth + 1, err) : add_path(package, path, err)) < 0)
            return -1;
    }
    return 0;
}

static int list_zip(struct package *package, struct error *err)
{
    for (zip_int64_t index = 0; index < zip_get_num_entries(package->zip, 0); index++) {
        const char *name = zip_get_name(package->zip, (zip_uint64_t)index, 0);
        zip_uint32_t attributes = 0;
        zip_uint8_t system = 0;

        if (!name || is_litter(name) || span_ends(span_of(name), "/"))
            continue;
        zip_file_get_external_attributes(package->zip, (zip_uint64_t)index, 0, &system, &attributes);
        if (add_path(package, name, err) < 0)
            return -1;
        if (system == ZIP_OPSYS_UNIX && S_ISLNK(attributes >> 16)) {
            error_set(err, "%s is a symbolic link", name);
            return error_hint(err, "Unpack the zip, and import the folder.");
        }
        /* Some Windows tools separate folders by backslashes. This renames it only in memory. */
        if (strchr(name, '\\')) {
            char *path = package->paths.items[package->paths.count - 1];

            for (char *slash; (slash = strchr(path, '\\'));)
                *slash = '/';
            zip_file_rename(package->zip, (zip_uint64_t)index, path, ZIP_FL_ENC_UTF_8);
        }
    }
    return 0;
}

/* A zip of a folder has that folder around everything. One called "data", "sample" or "secret" means something, and
 * stays. */
static bool enter_only_folder(struct package *package)
{
    const char *first = package->paths.count > 0 ? package->paths.items[0] : "";
    AUTO_FREE char *folder = strchr(first, '/') ? span_string((struct span){first, strcspn(first, "/") + 1}) : NULL;
    AUTO_FREE char *root = package->root;

    package->root = mem_string(root);
    if (!folder || strcasecmp(folder, "data/") == 0 || strcasecmp(folder, "sample/") == 0 ||
        strcasecmp(folder, "secret/") == 0)
        return false;
    for (size_t i = 0; i < package->paths.count; i++)
        if (!span_starts(span_of(package->paths.items[i]), folder))
            return false;
    for (size_t i = 0; i < package->paths.count; i++)
        memmove(package->paths.items[i], package->paths.items[i] + strlen(folder),
                strlen(package->paths.items[i]) - strlen(folder) + 1);
    free(package->root);
    package->root = mem_printf("%s%s", root, folder);
    return true;
}

/* Numbers are compared by their values, so "2" comes before "10" and after "01". */
static int compare_naturally(const void *first, const void *second)
{
    const char *a = *(char *const *)first, *b = *(char *const *)second;

    while (*a && *b) {
        size_t lengths[2] = {1, 1};
        int order;

        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            lengths[0] = strspn(a, "0123456789");
            lengths[1] = strspn(b, "0123456789");
        }
        order = lengths[0] != lengths[1] ? (int)lengths[0] - (int)lengths[1] : strncasecmp(a, b, lengths[0]);
        if (order != 0)
            return order;
        a += lengths[0];
        b += lengths[1];
    }
    return *a || *b ? (*a != 0) - (*b != 0) : strcmp(*(char *const *)first, *(char *const *)second);
}

int package_open(struct package *package, const char *path, struct error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;

    *package = (struct package){0};
    if (!real || stat(real, &status) < 0)
        return error_errno(err, "could not read it");
    package->root = S_ISDIR(status.st_mode) ? mem_printf("%s/", real) : mem_string("");
    package->zip = S_ISDIR(status.st_mode) ? NULL : zip_open(real, 0, NULL);
    if (!S_ISDIR(status.st_mode) && !package->zip)
        return error_set(err, "it is not a folder, a zip or a .json file");
    if ((package->zip ? list_zip(package, err) : list_folder(package, "", 0, err)) < 0)
        return -1;
    while (enter_only_folder(package))
        continue;
    if (package->paths.count > 0)
        qsort(package->paths.items, package->paths.count, sizeof *package->paths.items, compare_naturally);
    return 0;
}

void package_close(struct package *package)
{
    if (package->zip)
        zip_discard(package->zip);
    strings_free(&package->paths);
    free(package->root);
}

const char *package_find(const struct package *package, const char *path)
{
    const char *found = NULL;

    for (size_t i = 0; i < package->paths.count; i++)
        if (strcasecmp(package->paths.items[i], path) == 0 && (!found || strcmp(package->paths.items[i], path) == 0))
            found = package->paths.items[i];
    return found;
}

const char *package_find_under(const struct package *package, const char *prefix)
{
    for (size_t i = 0; i < package->paths.count; i++)
        if (strncasecmp(package->paths.items[i], prefix, strlen(prefix)) == 0)
            return package->paths.items[i];
    return NULL;
}

static int read_member(zip_t *zip, const char *name, struct buf *out, struct error *err)
{
    zip_file_t *member = zip_fopen(zip, name, 0);
    char block[FILE_BLOCK_BYTES];
    zip_int64_t got = -1;

    while (member && out->length <= FILE_MAX_BYTES && (got = zip_fread(member, block, sizeof block)) > 0)
        buf_append(out, block, (size_t)got);
    if (got < 0)
        error_set(err, "could not read %s: %s", name, member ? zip_file_strerror(member) : zip_strerror(zip));
    else if (got > 0)
        error_set(err, "%s is above the limit of %d MiB", name, FILE_MAX_BYTES >> 20);
    if (member)
        zip_fclose(member);
    return got == 0 ? 0 : -1;
}

int package_read(const struct package *package, const char *path, struct buf *out, struct error *err)
{
    AUTO_FREE char *full = mem_printf("%s%s", package->root, path);

    if ((package->zip ? read_member(package->zip, full, out, err) : file_read(full, FILE_MAX_BYTES, out, err)) < 0 ||
        (text_byte_order_mark(buf_span(out)) == MARK_UTF16 && text_from_utf16(out, path, err) < 0))
        return -1;
    if (out->length == 0 || memchr(out->data, '\0', out->length))
        return 0;
    text_to_unix(out);
    if (out->length > 0 && !span_ends(buf_span(out), "\n"))
        buf_printf(out, "\n");
    return 0;
}
