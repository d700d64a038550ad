#include "stack/dashboard.h"

#include "base/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *find_entry(const struct config *config, struct error *err)
{
    static const char *const beside_binary[] = {"dashboard", "../share/runmoat/dashboard"};
    AUTO_FREE char *self = process_self();

    *strrchr(self, '/') = '\0';
    for (size_t i = 0; i < COUNT(beside_binary); i++) {
        char *entry = config->dashboard_dir ? mem_printf("%s/main.js", config->dashboard_dir)
                                            : mem_printf("%s/%s/main.js", self, beside_binary[i]);

        if (access(entry, R_OK) == 0)
            return entry;
        free(entry);
    }
    error_set(err, "the dashboard has not been built");
    error_hint(err, "Run \"make dashboard\", or set dashboard_listen = off.");
    return NULL;
}

int dashboard_prepare(const struct config *config, struct strings *variables, struct error *err)
{
    AUTO_FREE char *entry = find_entry(config, err);

    return entry ? 0 : -1;
}

int dashboard_become(const struct config *config, const char *database_url, struct error *err)
{
    AUTO_FREE char *entry = find_entry(config, err);
    const char *node = config->node ? config->node : "node";

    if (!entry || process_leave_root(DASHBOARD_USER, err) < 0)
        return -1;
    setenv("RUNMOAT_DATABASE_URL", database_url, 1);
    execlp(node, node, entry, (char *)NULL);
    return error_errno(err, "could not run %s", node);
}
