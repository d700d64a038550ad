#include "engine/image.h"

#include "base/files.h"

#include <stdlib.h>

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

int image_open(struct image *image, const struct config *config, struct error *err)
{
    AUTO_FREE char *path = config->image ? mem_string(config->image) : mem_printf("%s/current", config->image_dir);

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
