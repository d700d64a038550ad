#include "executor/packages/freshness.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define RESOLVE_AGAIN_AFTER_S 86400

int64_t freshness_last_eviction_ms(const cJSON *evictions)
{
    const cJSON *eviction;
    int64_t last_ms = 0;

    cJSON_ArrayForEach (eviction, evictions)
        last_ms = MAX(last_ms, (int64_t)eviction->valuedouble);
    return last_ms;
}

static void put_plain_name(struct buf *out, struct span name)
{
    for (size_t i = 0; i < name.length; i++)
        if (!strchr("-_.", name.data[i]))
            buf_printf(out, "%c", tolower((unsigned char)name.data[i]));
        else if (!span_ends(buf_span(out), "-"))
            buf_printf(out, "-");
}

/* To npm, "name==1" is a range. So a version is exact if it is the very one that was installed. */
static bool is_exact(const char *spec, const cJSON *installed)
{
    const char *equals = strstr(spec, "==");
    const cJSON *package;

    cJSON_ArrayForEach (package, installed)
        if (equals && span_is(span_of(json_string(package, "version")), equals + 2))
            return true;
    return false;
}

bool freshness_holds(const struct layer *layer, const struct strings *specs, const cJSON *evictions)
{
    const cJSON *package;

    for (size_t i = 0; layer->age_s > RESOLVE_AGAIN_AFTER_S && i < specs->count; i++)
        if (!is_exact(specs->items[i], layer->installed))
            return false;
    cJSON_ArrayForEach (package, layer->installed) {
        AUTO_BUF name = {0};

        put_plain_name(&name, span_of(json_string(package, "name")));
        if (json_integer(evictions, buf_span(&name).data, 0) > layer->last_eviction_ms)
            return false;
    }
    return true;
}
