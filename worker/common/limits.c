#include "common/limits.h"

static int read_limit(const cJSON *json, const char *name, int64_t *out, struct error *err)
{
    *out = json_integer(json, name, 0);
    return *out > 0 ? 0 : error_set(err, "the limit %s is missing or not positive", name);
}

int limits_from_json(const cJSON *json, struct limits *out, struct error *err)
{
#define X(name, fixed, ceiling) read_limit(json, #name, &out->name, err) < 0 ||
    return EACH_LIMIT(X) false ? -1 : 0;
#undef X
}

cJSON *limits_to_json(const struct limits *limits)
{
    cJSON *json = cJSON_CreateObject();

#define X(name, fixed, ceiling) json_add_integer(json, #name, limits->name);
    EACH_LIMIT(X)
#undef X
    return json;
}

struct limits limits_under(struct limits limits, const struct limits *ceilings)
{
#define X(name, fixed, ceiling) limits.name = limits.name < ceilings->name ? limits.name : ceilings->name;
    EACH_LIMIT(X)
#undef X
    return limits;
}

bool limits_same_fixed(const struct limits *a, const struct limits *b)
{
#define X(name, fixed, ceiling) (!(fixed) || a->name == b->name) &&
    return EACH_LIMIT(X) true;
#undef X
}
