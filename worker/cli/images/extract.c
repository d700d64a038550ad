#include "cli/images/extract.h"

#include "cli/images/child.h"
#include "common/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define IMAGE_MAX_GIB 16
#define IMAGE_MAX_BYTES ((int64_t)IMAGE_MAX_GIB << 30)
#define MOST_MEMBERS 2000000
#define NAMES_MAX_BYTES (512 << 20)

/* Numeric owners, modes and times are restored. Extended attributes, which can hold capabilities, and ACLs are not. */
#define DISK_OPTIONS                                                                                                   \
    (ARCHIVE_EXTRACT_OWNER | ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_SYMLINKS |           \
     ARCHIVE_EXTRACT_SECURE_NODOTDOT)

struct extraction {
    struct archive *tar, *disk;
    const char *folder;
    int fd;
    int64_t members, packed_bytes, unpacked_bytes, name_bytes;
    char block[FILE_BLOCK_BYTES];
};

/* The roots; then the digest, and what "docker export" adds to any container. Only the roots are kept. */
static const char *const top_names[] = {"rootfs", "installer", "digest", ".dockerenv", "dev", "etc", "proc", "sys"};

int extract_not_an_image(struct error *err)
{
    error_wrap(err, "it is not an image");
    return error_hint(err,
                      "Give a tar of rootfs/ and installer/, from \"runmoat image export\" or sandbox/Dockerfile.");
}

static int too_large(struct error *err)
{
    error_set(err, "it is larger than the limit of %d GiB and %d members", IMAGE_MAX_GIB, MOST_MEMBERS);
    return error_hint(err, "Leave some libraries out. Runs can ask for packages of their own.");
}

static int escapes(const char *name, const char *how, struct error *err)
{
    error_set(err, "\"%.300s\" could lead outside the image: %s", name, how);
    return error_hint(err, "No tool of runmoat's makes such a tar. Check where it came from.");
}

static int check_kind(struct archive_entry *member, const char *name, struct error *err)
{
    mode_t mode = archive_entry_mode(member);
    bool hard_link = archive_entry_hardlink(member) != NULL;

    if (S_ISBLK(mode) || S_ISCHR(mode))
        error_set(err, "\"%.300s\" is a device node", name);
    else if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode) && !hard_link)
        error_set(err, "\"%.300s\" is not a file, a folder or a link", name);
    else if (!S_ISDIR(mode) && (mode & (S_ISUID | S_ISGID)))
        error_set(err, "\"%.300s\" is setuid or setgid", name);
    else if ((hard_link || !S_ISREG(mode)) && archive_entry_size(member) != 0)
        error_set(err, "\"%.300s\" is a folder or a link with data of its own", name);
    else
        return 0;
    return error_hint(err, "An image may have none. Remove it, and make the tar again.");
}

static int check_name(struct span name, struct error *err)
{
    if (!path_stays_inside(name))
        return escapes(name.data, "it is not a plain relative path", err);
    for (size_t i = 0; i < COUNT(top_names); i++)
        if (span_is((struct span){name.data, strcspn(name.data, "/")}, top_names[i]))
            return 0;
    error_set(err, "it holds \"%.300s\"", name.data);
    return extract_not_an_image(err);
}

static bool is_free_or_of_kind(const char *path, bool is_folder)
{
    struct stat status;

    return lstat(path, &status) < 0 || S_ISDIR(status.st_mode) == is_folder;
}

/*
 * Fills path with where a member's name, or a hard link's target, is on disk. Each parent must be a real folder, and a
 * folder may neither replace nor be replaced by anything else, so a path that has been checked never comes to hold a
 * link.
 */
static int locate(struct extraction *job, const char *name, bool is_folder, char path[PATH_MAX], struct error *err)
{
    struct span relative = span_of(span_starts(span_of(name), "./") ? name + strlen("./") : name);
    bool safe = true;

    relative.length -= span_ends(relative, "/");
    job->name_bytes += (int64_t)relative.length;
    if (job->name_bytes > NAMES_MAX_BYTES ||
        snprintf(path, PATH_MAX, "%s/%.*s", job->folder, (int)relative.length, relative.data) >= PATH_MAX) {
        error_set(err, "its members' names are too long");
        return extract_not_an_image(err);
    }
    if (check_name(relative, err) < 0)
        return -1;
    for (char *slash = path + strlen(job->folder); safe && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        safe = is_free_or_of_kind(path, true);
    }
    return safe && is_free_or_of_kind(path, is_folder) ? 0 : escapes(name, "it passes through a link or a file", err);
}

static int unreadable(struct extraction *job, struct error *err)
{
    if (job->packed_bytes > IMAGE_MAX_BYTES)
        return too_large(err);
    error_set(err, "%s", archive_error_string(job->tar) ? archive_error_string(job->tar) : "a member is damaged");
    return extract_not_an_image(err);
}

static int extract_member(struct extraction *job, struct archive_entry *member, struct error *err)
{
    const char *name = archive_entry_pathname(member), *target = archive_entry_hardlink(member);
    bool is_folder = !target && archive_entry_filetype(member) == AE_IFDIR;
    int64_t bytes = archive_entry_size(member);
    char path[PATH_MAX], target_path[PATH_MAX];

    if (!name || bytes < 0)
        return unreadable(job, err);
    if (++job->members > MOST_MEMBERS || bytes > IMAGE_MAX_BYTES - job->unpacked_bytes)
        return too_large(err);
    job->unpacked_bytes += bytes;
    if (is_folder && (strcmp(name, ".") == 0 || strcmp(name, "./") == 0))
        return 0;
    if (check_kind(member, name, err) < 0 || locate(job, name, is_folder, path, err) < 0 ||
        (target && locate(job, target, false, target_path, err) < 0))
        return -1;
    archive_entry_copy_pathname(member, path);
    if (target)
        archive_entry_copy_hardlink(member, target_path);
    return archive_read_extract2(job->tar, member, job->disk) == ARCHIVE_OK ? 0 : unreadable(job, err);
}

/* libarchive's own reader has no ceiling, and would carry on after a signal. */
static ssize_t read_block(struct archive *tar, void *owner, const void **block)
{
    struct extraction *job = owner;
    struct error ignored;
    ssize_t got = child_check_signals(&ignored) < 0 ? -1 : read(job->fd, job->block, sizeof job->block);

    *block = job->block;
    job->packed_bytes += got;
    if (got >= 0 && job->packed_bytes <= IMAGE_MAX_BYTES)
        return got;
    archive_set_error(tar, errno, "could not read it: %s", strerror(errno));
    return -1;
}

static int extract_members(struct extraction *job, struct error *err)
{
    struct archive_entry *member;
    int status = archive_read_open(job->tar, job, NULL, read_block, NULL);

    if (status != ARCHIVE_OK)
        return unreadable(job, err);
    /* In the C locale a name that is not ASCII brings a warning, and keeps its exact bytes. */
    while ((status = archive_read_next_header(job->tar, &member)) == ARCHIVE_OK || status == ARCHIVE_WARN)
        if (child_check_signals(err) < 0 || extract_member(job, member, err) < 0)
            return -1;
    if (status != ARCHIVE_EOF)
        return unreadable(job, err);
    /* Closing gives the folders their modes and times. */
    return archive_write_close(job->disk) == ARCHIVE_OK ? 0 : error_set(err, "could not set its folders' modes");
}

int extract_image(int fd, const char *folder, struct error *err)
{
    struct extraction job = {mem_checked(archive_read_new()), mem_checked(archive_write_disk_new()), folder, .fd = fd};
    int result;

    /* libarchive's own gzip does not verify the checksum. */
    archive_read_support_filter_program_signature(job.tar, "gzip -d", "\x1f\x8b", 2);
    archive_read_support_filter_bzip2(job.tar);
    archive_read_support_filter_xz(job.tar);
    archive_read_support_filter_zstd(job.tar);
    archive_read_support_format_tar(job.tar);
    /* Read past the tar's end marker, because a compressed stream has its checksum last. */
    archive_read_set_format_option(job.tar, "tar", "read_concatenated_archives", "1");
    archive_write_disk_set_options(job.disk, DISK_OPTIONS);
    result = extract_members(&job, err);
    archive_read_free(job.tar);
    archive_write_free(job.disk);
    return result;
}
