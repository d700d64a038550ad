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

/*
 * To npm, "name==1" is a range, as "name==1.*" is to pip. So a version is exact if it is the very one that was
 * installed under that name. The spec is NAME[EXTRAS]==VERSION; CONDITION, of which only the name need be there.
 */
static bool is_exact(const char *spec, const cJSON *installed)
{
    struct span name = {spec, 1 + strcspn(spec + 1, "[=<>!~@;")};
    const char *versions = spec[name.length] == '[' ? strchrnul(spec, ']') : spec + name.length;
    AUTO_BUF wanted = {0};
    const cJSON *package;

    versions += versions[0] == ']';
    if (!span_starts(span_of(versions), "=="))
        return false;
    versions += strspn(versions, "=");
    put_plain_name(&wanted, name);
    cJSON_ArrayForEach (package, installed) {
        AUTO_BUF found = {0};

        put_plain_name(&found, span_of(json_string(package, "name")));
        if (span_equal(buf_span(&found), buf_span(&wanted)) &&
            span_equal(span_of(json_string(package, "version")), (struct span){versions, strcspn(versions, ";")}))
            return true;
    }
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
