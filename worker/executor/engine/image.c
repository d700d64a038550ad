#include "executor/engine/image.h"

#include "common/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const roots[] = {"rootfs", "installer"};

static int read_language(struct image *image, const char *folder, const char *name, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/%s/language.json", folder, name);
    AUTO_BUF text = {0};
    cJSON *definition;

    if (file_read(path, 1 << 20, &text, err) < 0)
        return -1;
    definition = json_parse(text.data, err);
    if (!definition)
        return error_wrap(err, "%s", path);
    cJSON_AddItemToObject(image->languages, name, definition);
    return 0;
}

static int read_image(struct image *image, struct error *err)
{
    AUTO_FREE char *digest_path = mem_printf("%s/digest", image->folder);
    AUTO_FREE char *folder = mem_printf("%s/opt/runmoat/languages", image->rootfs);
    AUTO_STRINGS names = {0};

    image->digest = file_read_line(digest_path, err);
    if (!image->digest || folder_list(folder, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        if (read_language(image, folder, names.items[i], err) < 0)
            return -1;
    return 0;
}

static char *configured_path(const struct config *config)
{
    return config->image ? mem_string(config->image) : mem_printf("%s/current", config->image_dir);
}

int image_open(struct image *image, const struct config *config, struct error *err)
{
    AUTO_FREE char *path = configured_path(config);

    *image = (struct image){.folder = realpath(path, NULL)};
    if (image->folder) {
        image->rootfs = mem_printf("%s/rootfs", image->folder);
        image->languages = cJSON_CreateObject();
        if (read_image(image, err) == 0)
            return 0;
    } else {
        error_errno(err, "there is no sandbox image at %s", path);
    }
    image_close(image);
    return error_hint(err, "Build one with \"make image\".");
}

void image_close(struct image *image)
{
    mem_release(&image->folder);
    mem_release(&image->rootfs);
    mem_release(&image->digest);
    json_release(&image->languages);
}

/* "4:14.2.0-1" gives "14.2.0". */
static char *upstream_version(const char *packages, const char *name)
{
    AUTO_FREE char *heading = mem_printf("\nPackage: %s\n", name);
    const char *at = strstr(packages, heading);
    size_t digits;

    at = at ? strstr(at, "\nVersion: ") : NULL;
    if (!at)
        return NULL;
    at += strlen("\nVersion: ");
    digits = strspn(at, "0123456789");
    at += at[digits] == ':' ? digits + 1 : 0;
    return span_string((struct span){at, strspn(at, "0123456789.")});
}

cJSON *image_versions(const struct image *image)
{
    AUTO_FREE char *path = mem_printf("%s/var/lib/dpkg/status", image->rootfs);
    cJSON *versions = cJSON_CreateObject();
    const cJSON *language;
    AUTO_BUF packages = {0};
    struct error ignored;

    file_read(path, 64 << 20, &packages, &ignored);
    cJSON_ArrayForEach (language, image->languages) {
        const char *name = json_string(language, "debian_package");
        AUTO_FREE char *version = upstream_version(buf_span(&packages).data, name ? name : language->string);

        json_add_text(versions, language->string, version);
    }
    return versions;
}

bool image_is_replaced(const struct image *image, const struct config *config)
{
    AUTO_FREE char *path = configured_path(config);
    AUTO_FREE char *folder = realpath(path, NULL);

    return folder && strcmp(folder, image->folder) != 0;
}

int image_bind_read_only(const char *source, const char *target, bool gvisor)
{
    if (mkdir(target, 0755) < 0 || mount(source, target, NULL, MS_BIND, NULL) < 0)
        return -1;
    /*
     * runsc remounts this without nosuid and nodev, and from a user namespace that fails if they were set. Leaving
     * them out is safe there, since programs under gVisor never touch the host's mount.
     */
    return mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY | (gvisor ? 0 : MS_NOSUID | MS_NODEV), NULL);
}

/* Through these mounts containers reach the image, whatever its folder's permissions. */
static int mount_roots(struct image *image, const char *scratch, bool gvisor)
{
    image->mounted = mem_printf("%s/image-XXXXXX", scratch);
    image->lock = open(image->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (image->lock < 0 || flock(image->lock, LOCK_SH) < 0 || !mkdtemp(image->mounted) ||
        chmod(image->mounted, 0755) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(roots); i++) {
        AUTO_FREE char *source = mem_printf("%s/%s", image->folder, roots[i]);
        AUTO_FREE char *target = mem_printf("%s/%s", image->mounted, roots[i]);

        if (image_bind_read_only(source, target, gvisor) < 0)
            return -1;
    }
    return 0;
}

struct image *image_mount(const struct config *config, const char *scratch, bool gvisor, struct error *err)
{
    struct image *image = mem_zeroed(sizeof *image);

    if (image_open(image, config, err) < 0) {
        free(image);
        return NULL;
    }
    image->users = 1;
    if (mount_roots(image, scratch, gvisor) < 0) {
        error_errno(err, "could not mount the image %s", image->folder);
        image_release(&image);
    }
    return image;
}

struct image *image_hold(struct image *image)
{
    image->users++;
    return image;
}

void image_release(struct image **held)
{
    struct image *image = *held;

    *held = NULL;
    if (!image || --image->users > 0)
        return;
    for (size_t i = 0; i < COUNT(roots); i++) {
        AUTO_FREE char *target = mem_printf("%s/%s", image->mounted, roots[i]);

        umount2(target, MNT_DETACH);
        rmdir(target);
    }
    rmdir(image->mounted);
    mem_close(&image->lock);
    mem_release(&image->mounted);
    image_close(image);
    free(image);
}
