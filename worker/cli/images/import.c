#include "cli/images/import.h"

#include "cli/images/extract.h"
#include "cli/images/jail.h"
#include "cli/images/tar.h"
#include "common/files.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The launcher and the worker open these paths on the host, where a link would lead to the host's own files. */
static int require(const char *folder, const char *name, mode_t type, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/%s", folder, name);
    AUTO_FREE char *resolved = realpath(path, NULL);
    struct stat status;

    if (resolved && strcmp(resolved, path) == 0 && stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type)
        return 0;
    error_set(err, "it has no %s %.300s", type == S_IFDIR ? "folder" : "file", name);
    return extract_not_an_image(err);
}

static int is_forbidden(const char *path, const struct stat *status, int type, struct FTW *place)
{
    mode_t mode = status->st_mode;

    return type == FTW_NS || !(S_ISDIR(mode) || S_ISLNK(mode) || (S_ISREG(mode) && !(mode & (S_ISUID | S_ISGID))));
}

/* Checks the files on disk as well, in case libarchive wrote something other than what a member described. */
static int check_files(const char *folder, struct error *err)
{
    if (nftw(folder, is_forbidden, FILE_WALK_DESCRIPTORS, FTW_PHYS) == 0)
        return 0;
    error_set(err, "it unpacked to a setuid, special or unreadable file");
    return extract_not_an_image(err);
}

static int check_layout(const char *folder, struct error *err)
{
    static const char LANGUAGES[] = "rootfs/opt/runmoat/languages";
    AUTO_FREE char *languages = mem_printf("%s/%s", folder, LANGUAGES);
    AUTO_STRINGS names = {0};

    if (require(folder, STORE_RUNNER, S_IFREG, err) < 0 ||
        require(folder, "installer/opt/runmoat/runner", S_IFREG, err) < 0 ||
        require(folder, LANGUAGES, S_IFDIR, err) < 0 || folder_list(languages, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *definition = mem_printf("%s/%s/language.json", LANGUAGES, names.items[i]);

        if (require(folder, definition, S_IFREG, err) < 0)
            return -1;
    }
    return 0;
}

static int move(const char *from, const char *name, const char *to, const char *new_name, struct error *err)
{
    AUTO_FREE char *old_path = mem_printf("%s/%s", from, name);
    AUTO_FREE char *new_path = mem_printf("%s/%s", to, new_name);

    return rename(old_path, new_path) < 0 ? error_errno(err, "could not make %s", new_path) : 0;
}

static int write_digest(const char *folder, char hex[SHA256_HEX_SIZE], struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/digest", folder);
    AUTO_FREE char *line = NULL;

    if (tar_digest(folder, hex, err) < 0)
        return -1;
    line = mem_printf("sha256:%s\n", hex);
    return file_replace(path, span_of(line), 0644, (uid_t)-1, err);
}

static int assemble(int fd, const char *work, char hex[SHA256_HEX_SIZE], struct error *err)
{
    AUTO_FREE char *unpacked = mem_printf("%s/unpacked", work);
    AUTO_FREE char *image = mem_printf("%s/image", work);

    if (folder_make(work, 0700, err) < 0 || folder_make(unpacked, 0755, err) < 0 ||
        jail_extract_image(fd, unpacked, err) < 0 || check_files(unpacked, err) < 0 ||
        check_layout(unpacked, err) < 0 || folder_make(image, 0755, err) < 0 ||
        move(unpacked, "rootfs", image, "rootfs", err) < 0 || move(unpacked, "installer", image, "installer", err) < 0)
        return -1;
    return write_digest(image, hex, err);
}

static int publish(const char *images, const char *work, const char *hex, int lock, struct error *err)
{
    AUTO_FREE char *folder = mem_printf("%s/%s", images, hex);

    if (access(folder, F_OK) == 0)
        return 0;
    /* A folder that is named by its digest is taken to be whole, so its contents must reach the disk first. */
    if (syncfs(lock) < 0)
        return error_errno(err, "could not write it to disk");
    return child_check_signals(err) < 0 ? -1 : move(work, "image", images, hex, err);
}

int import_image(const struct config *config, int fd, char hex[SHA256_HEX_SIZE], struct error *err)
{
    AUTO_CLOSE int lock = store_lock(config, err);
    AUTO_FREE char *images = realpath(config->image_dir, NULL);
    AUTO_FREE char *work = NULL;
    int result;

    if (lock < 0 || !images)
        return lock < 0 ? -1 : error_errno(err, "could not find %s", config->image_dir);
    work = mem_printf("%s/" STORE_UNFINISHED, images);
    umask(022); /* for folders that the tar only implies */
    child_catch_signals();
    folder_remove(work);
    result = assemble(fd, work, hex, err) < 0 ? -1 : publish(images, work, hex, lock, err);
    folder_remove(work);
    if (result < 0)
        child_check_signals(err); /* a signal is the cause of whatever else went wrong */
    return result;
}
