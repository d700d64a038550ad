#include "executor/packages/prefetch.h"

#include <string.h>

/* A comma, unless it is within a range, as in "a>=1,<2", or among extras. */
#define BETWEEN_SPECS ",(?![<>=!~]|[^[]*])"

static int prefetch_set(struct layers *layers, const struct host *host, PGconn *db, char *set, struct error *err)
{
    const char *language = strsep(&set, ":");
    AUTO_STRINGS specs = {0};
    AUTO_JSON *canonical = NULL;

    if (!set || !set[0])
        return error_set(err, "\"%s\" is not LANGUAGE:PACKAGE[,PACKAGE...]", language);
    canonical = db_json(db, "select runmoat_worker.package_set($1, regexp_split_to_array($2, $3))::text",
                        DB_ARGS(DB_TEXT(language), DB_TEXT(set), DB_TEXT(BETWEEN_SPECS)), err);
    if (!canonical)
        return -1;
    json_strings(canonical, &specs);
    return layers_get(layers, host->image, json_get(host->image->languages, language), &specs, NULL, NULL, err);
}

int prefetch_start(struct layers *layers, const struct host *host, PGconn *db, struct error *err)
{
    AUTO_FREE char *sets = mem_string(host->config->prefetch_packages ? host->config->prefetch_packages : "");
    char *rest = sets;

    for (char *set; (set = strsep(&rest, " \t"));)
        if (set[0] && prefetch_set(layers, host, db, set, err) < 0)
            return error_wrap(err, "prefetch_packages");
    return 0;
}
