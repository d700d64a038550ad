#include "cli/images/tar.h"

#include "common/files.h"

#include <errno.h>
#include <unistd.h>

/* Only the digest leaves times out: an interpreter may ignore cached bytecode if its source's time has changed. */
#define CREATE "tar", "--create", "--file=-", "--sort=name", "--numeric-owner", "--format=gnu", "--directory"

/*
 * tar's status for "file changed as we read it". Images share files through hard links, so building or pruning one
 * changes the ctime of another's. Their contents never change.
 */
#define FILE_CHANGED 1

static int start(struct child *tar, const char *const *argv, struct error *err)
{
    int result = child_start(tar, argv, STDERR_CAPTURED, err);

    tar->success_status = FILE_CHANGED;
    return result;
}

int tar_start_root(struct child *tar, const char *folder, const char *root, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/%s", folder, root);

    return start(tar, ARGV(CREATE, path, "."), err);
}

int tar_write(const char *folder, int fd, const char *name, struct error *err)
{
    char block[FILE_BLOCK_BYTES];
    struct child tar;

    if (start(&tar, ARGV(CREATE, folder, "rootfs", "installer"), err) < 0)
        return -1;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(tar.output, block, sizeof block))) > 0;)
        if (file_write_fd(fd, (struct span){block, (size_t)got}) < 0) {
            error_errno(err, "could not write to %s", name);
            child_stop(&tar);
            return -1;
        }
    return child_finish(&tar, err);
}

int tar_digest(const char *folder, char hex[SHA256_HEX_SIZE], struct error *err)
{
    struct hasher *hasher;
    char block[FILE_BLOCK_BYTES];
    struct child tar;

    if (child_start(&tar, ARGV(CREATE, folder, "--mtime=@0", "rootfs", "installer"), STDERR_CAPTURED, err) < 0)
        return -1;
    hasher = hasher_new();
    hasher_begin(hasher, span_of(""));
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(tar.output, block, sizeof block))) > 0;)
        hasher_add(hasher, (struct span){block, (size_t)got});
    hasher_finish_hex(hasher, hex);
    hasher_free(hasher);
    return child_finish(&tar, err);
}
