#include "common/assets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *asset_text(const char *name)
{
    for (const struct asset *asset = assets; asset->name; asset++)
        if (strcmp(asset->name, name) == 0)
            return asset->text;
    fprintf(stderr, "runmoat: %s was not built into this binary\n", name);
    abort();
}
