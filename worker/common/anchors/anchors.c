#include "common/anchors/anchors.h"

#include "common/anchors/s3.h"
#include "common/files.h"

#include <errno.h>
#include <string.h>

char *anchors_location(const struct config *config)
{
    return config->anchor_url ? mem_string(config->anchor_url) : mem_printf("%s/anchors", config->state_dir);
}

int anchors_put(const struct config *config, const char *name, struct span note, struct error *err)
{
    AUTO_FREE char *location = anchors_location(config);
    AUTO_FREE char *path = mem_printf("%s/%s", location, name);

    if ((location[0] == '/' ? file_replace(path, note, 0444, (uid_t)-1, err) : s3_put(config, name, note, err)) < 0)
        return error_wrap(err, "could not anchor to %s", location);
    return 0;
}

static int each_in_folder(const char *folder, const char *after, anchor_visit *visit, void *owner, struct error *err)
{
    AUTO_STRINGS names = {0};

    if (folder_list(folder, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = mem_printf("%s/%s", folder, names.items[i]);
        AUTO_BUF note = {0};

        if (strcmp(names.items[i], after) <= 0 || !span_ends(span_of(path), ANCHOR_SUFFIX))
            continue;
        /* A file that is too large is visited with an empty note, which the verifier reports as a bad anchor. */
        if ((file_read(path, ANCHOR_MAX_BYTES, &note, err) < 0 && errno != EFBIG) ||
            visit(owner, &(struct anchor){.name = names.items[i], .note = buf_span(&note)}, err) < 0)
            return -1;
    }
    return 0;
}

int anchors_each(const struct config *config, const char *after, anchor_visit *visit, void *owner, struct error *err)
{
    AUTO_FREE char *location = anchors_location(config);

    if ((location[0] == '/' ? each_in_folder(location, after, visit, owner, err)
                            : s3_each(config, after, visit, owner, err)) < 0)
        return error_wrap(err, "could not read the anchors in %s", location);
    return 0;
}
