#include "executor/packages/layer_set.h"

#include "executor/packages/specs.h"

#include <sys/param.h>

/* Returns LAYER_MOUNTS if its packages have no place that a layer may go. */
static enum layer_mount mount_of(const cJSON *language)
{
    struct span wanted = span_of(json_string(json_get(language, "packages"), "mount"));
    enum layer_mount mount = 0;

    while (mount < LAYER_MOUNTS && !span_is(wanted, layout_layer_path(mount)))
        mount++;
    return mount;
}

/* language is NULL for the job's own. */
static void list_installed(cJSON *list, const struct layer *layer, const char *language)
{
    const cJSON *package;

    cJSON_ArrayForEach (package, layer->installed) {
        cJSON *copy = cJSON_Duplicate(package, true);

        if (language)
            json_add_text(copy, "language", language);
        cJSON_AddItemToArray(list, copy);
    }
}

int layer_set_get(struct layer_set *set, struct layers *layers, struct image *image, const cJSON *own,
                  const struct strings *specs, const char *evicted, struct error *err)
{
    AUTO_JSON *evictions = evicted ? cJSON_Parse(evicted) : NULL;
    const cJSON *owners[LAYER_MOUNTS] = {0}, *language;
    size_t placed = 0;
    int got = 1;

    cJSON_ArrayForEach (language, image->languages) {
        enum layer_mount mount = mount_of(language);
        AUTO_STRINGS its_own = {0};

        specs_of_language(specs, own, language, &its_own);
        if (its_own.count == 0 || mount == LAYER_MOUNTS || owners[mount])
            continue;
        owners[mount] = language;
        placed += its_own.count;
        if (!set->at[mount].installed) {
            int answer = layers_get(layers, image, language, &its_own, json_get(evictions, language->string),
                                    &set->at[mount], err);

            if (answer < 0)
                return -1;
            got = MIN(got, answer);
        }
    }
    if (placed < specs->count)
        return error_set(err, "the worker's image cannot install packages for one of these languages");
    if (got == 0 || set->installed)
        return got;
    set->installed = cJSON_CreateArray();
    for (int mount = 0; mount < LAYER_MOUNTS; mount++)
        if (owners[mount])
            list_installed(set->installed, &set->at[mount], owners[mount] == own ? NULL : owners[mount]->string);
    return 1;
}

void layer_set_release(struct layer_set *set)
{
    for (int mount = 0; mount < LAYER_MOUNTS; mount++)
        cache_release(&set->at[mount]);
    json_release(&set->installed);
    *set = (struct layer_set){0};
}
