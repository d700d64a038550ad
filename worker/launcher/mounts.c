#include "launcher/mounts.h"

#include "common/files.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const image_parts[] = {"rootfs", "installer", "digest"};

/* Mounts source on a new folder or file of the same kind, which others then reach whatever is above the source. */
static int bind_with(const char *source, const char *target, unsigned long flags)
{
    struct stat status;

    if (stat(source, &status) < 0 ||
        (S_ISDIR(status.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0)) < 0 ||
        mount(source, target, NULL, MS_BIND, NULL) < 0)
        return -1;
    return mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | flags, NULL);
}

/*
 * runsc remounts its sources without nosuid and nodev, and from a user namespace that fails if they were set. Leaving
 * them out is safe there, since programs under gVisor never touch the host's mount.
 */
static unsigned long read_only(const struct state *state)
{
    return MS_RDONLY | (state->settings.runtime == RUNTIME_RUNSC ? 0 : MS_NOSUID | MS_NODEV);
}

static const struct launch_settings *new_owner;

static int hand_over(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return lchown(path, new_owner->worker_uid, new_owner->worker_gid);
}

/* Gives the worker a layer_dir that is still root's, with its layers. One that has anything else is not ours to give.
 */
static int hand_over_layers(const struct launch_settings *settings, const char *store, struct error *err)
{
    AUTO_STRINGS names = {0};
    struct stat status;

    if (stat(store, &status) == 0 && status.st_uid != 0)
        return 0;
    if (folder_list(store, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        if (strspn(names.items[i], "0123456789abcdef") != 2 * (size_t)LAUNCH_KEY_BYTES &&
            strcmp(names.items[i], "lost+found") != 0) {
            error_set(err, "layer_dir, %s, holds something that is not a layer: %s", settings->layer_dir,
                      names.items[i]);
            return error_hint(err,
                              "The worker's user is to own that folder. Set layer_dir to one that has nothing else.");
        }
    new_owner = settings;
    if (nftw(store, hand_over, FILE_WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0)
        return error_errno(err, "could not give %s to the worker's user", settings->layer_dir);
    return 0;
}

int mounts_prepare(struct state *state, struct error *err)
{
    const struct launch_settings *settings = &state->settings;
    AUTO_FREE char *store = mem_printf("%s/" LAUNCH_LAYER_STORE, state->scratch);
    AUTO_FREE char *layers = mem_printf("%s/layers", state->scratch);

    if (folder_make(state->scratch, 0755, err) < 0 || folder_make(settings->layer_dir, 0711, err) < 0)
        return -1;
    if (mount("runmoat", state->scratch, "tmpfs", MS_NOSUID | MS_NODEV, "mode=711") < 0 ||
        bind_with(settings->layer_dir, store, MS_NOSUID | MS_NODEV) < 0 ||
        bind_with(settings->layer_dir, layers, read_only(state)) < 0 ||
        (state->layers = open(layers, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(err, "could not mount what containers need in %s", state->scratch);
    if (hand_over_layers(settings, store, err) < 0)
        return -1;
    /*
     * To keep containers from overwriting its binary, a runtime copies itself and starts again, each time it is run. It
     * skips that cost if the binary is on a read-only mount.
     */
    if ((settings->runtime == RUNTIME_CRUN || settings->runtime == RUNTIME_RUNC) &&
        (mount(settings->runtime_path, settings->runtime_path, NULL, MS_BIND, NULL) < 0 ||
         mount(NULL, settings->runtime_path, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) < 0))
        return error_errno(err, "could not make %s read-only", settings->runtime_path);
    /* crun refuses a host that has both versions of cgroups, even when told to leave them alone. */
    if (!state->own.unified)
        umount2("/sys/fs/cgroup/unified", MNT_DETACH);
    return 0;
}

static char *image_path(const struct state *state, uint64_t number, const char *part)
{
    return mem_printf("%s/" LAUNCH_IMAGE_PREFIX "%" PRIu64 "/%s", state->scratch, number, part);
}

static int mount_image(const struct state *state, struct mounted_image *image)
{
    AUTO_FREE char *folder = image_path(state, image->number, "");

    image->lock = open(image->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (image->lock < 0 || flock(image->lock, LOCK_SH | LOCK_NB) < 0 || mkdir(folder, 0755) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(image_parts); i++) {
        AUTO_FREE char *source = mem_printf("%s/%s", image->folder, image_parts[i]);
        AUTO_FREE char *target = image_path(state, image->number, image_parts[i]);

        if (bind_with(source, target, read_only(state)) < 0)
            return -1;
    }
    return 0;
}

struct mounted_image *mounts_find_image(struct state *state, uint64_t number)
{
    for (struct mounted_image *image = state->images; number > 0 && image < state->images + MOST_IMAGES; image++)
        if (image->number == number)
            return image;
    return NULL;
}

int mounts_open_image(struct state *state, uint64_t in_use, uint64_t *number, struct error *err)
{
    AUTO_FREE char *folder = realpath(state->settings.image, NULL);
    const struct mounted_image *current = mounts_find_image(state, in_use);
    struct mounted_image *image = state->images;

    *number = in_use;
    if (current && (!folder || strcmp(folder, current->folder) == 0))
        return 0;
    if (!folder)
        return error_errno(err, "there is no sandbox image at %s", state->settings.image);
    while (image < state->images + MOST_IMAGES && image->number > 0)
        image++;
    if (image == state->images + MOST_IMAGES)
        return error_set(err, "%d images are in use already", MOST_IMAGES);
    *number = ++state->last_image;
    *image = (struct mounted_image){.number = *number, .folder = mem_string(folder)};
    if (mount_image(state, image) == 0)
        return 0;
    error_errno(err, "could not mount the image %s", folder);
    mounts_close_image(state, *number);
    return -1;
}

void mounts_close_image(struct state *state, uint64_t number)
{
    struct mounted_image *image = mounts_find_image(state, number);
    AUTO_FREE char *folder = image_path(state, number, "");

    if (!image)
        return;
    for (size_t i = 0; i < COUNT(image_parts); i++) {
        AUTO_FREE char *target = image_path(state, number, image_parts[i]);

        umount2(target, MNT_DETACH);
        remove(target);
    }
    rmdir(folder);
    mem_close(&image->lock);
    mem_release(&image->folder);
    image->number = 0;
}

int mounts_clone_layer(const struct state *state, const unsigned char key[LAUNCH_KEY_BYTES], struct error *err)
{
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
    AUTO_BUF path = {0};
    AUTO_CLOSE int folder = -1;
    int clone;

    for (int i = 0; i < LAUNCH_KEY_BYTES; i++)
        buf_printf(&path, "%02x", key[i]);
    buf_printf(&path, "/files");
    folder = (int)syscall(SYS_openat2, state->layers, path.data, &how, sizeof how);
    clone = folder < 0 ? -1 : open_tree(folder, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
    return clone < 0 ? error_errno(err, "could not open the layer %s", path.data) : clone;
}

int mounts_bind_layer(const struct state *state, const unsigned char key[LAUNCH_KEY_BYTES], const char *target,
                      struct error *err)
{
    AUTO_CLOSE int clone = mounts_clone_layer(state, key, err);

    if (clone < 0)
        return -1;
    if (mkdir(target, 0755) < 0 || move_mount(clone, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return error_errno(err, "could not mount a layer");
    return 0;
}
