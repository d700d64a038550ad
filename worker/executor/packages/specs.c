#include "executor/packages/specs.h"

#include "runner/layout.h"

#include <string.h>

void specs_of_language(const struct strings *specs, const cJSON *own, const cJSON *owner, struct strings *out)
{
    for (size_t i = 0; i < specs->count; i++) {
        const char *spec = specs->items[i], *colon = strchr(spec, ':');

        if (colon ? span_is((struct span){spec, (size_t)(colon - spec)}, owner->string) : owner == own)
            strings_add(out, colon ? colon + 1 : spec);
    }
}

char *specs_path_variable(const struct image *image, const cJSON *own, const struct strings *specs)
{
    AUTO_BUF folders = {0};
    const cJSON *language;

    cJSON_ArrayForEach (language, image->languages) {
        const char *folder = json_string(json_get(language, "packages"), "programs");
        AUTO_STRINGS its_own = {0};

        specs_of_language(specs, own, language, &its_own);
        if (folder && its_own.count > 0)
            buf_printf(&folders, "%s:", folder);
    }
    return mem_printf("PATH=%s" PROGRAM_PATH, buf_span(&folders).data);
}
