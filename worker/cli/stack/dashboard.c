#include "cli/stack/dashboard.h"

#include "cli/stack/dashboard_environment.h"
#include "cli/stack/dashboard_reach.h"
#include "common/files.h"
#include "common/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENTRY "main.js"
#define BUILD_ID ".next/BUILD_ID"

static char *find_folder(const struct config *config, struct error *err)
{
    AUTO_FREE char *usual = process_installed_path("share/runmoat/dashboard");
    const char *folder = config->dashboard_dir ? config->dashboard_dir : usual;
    AUTO_FREE char *entry = mem_printf("%s/" ENTRY, folder);

    if (access(entry, R_OK) == 0)
        return mem_checked(realpath(folder, NULL));
    error_set(err, "there is no built dashboard in %s (dashboard_dir)", folder);
    error_hint(err, "Run \"make dashboard\", or set dashboard_listen = off.");
    return NULL;
}

/* The build writes the path of the Node.js that made it to FOLDER.node, since sudo's PATH may have an older one, or
 * none. */
static char *find_node(const struct config *config, const char *folder, struct error *err)
{
    AUTO_FREE char *note = mem_printf("%s.node", folder);
    AUTO_FREE char *builder = config->node ? NULL : file_read_line(note, err);
    AUTO_FREE char *found = builder ? process_find(builder) : NULL;
    char *node;

    if (!found)
        found = process_find(config->node ? config->node : "node");
    node = found ? realpath(found, NULL) : NULL;
    if (!node) {
        error_set(err, "could not find %s", config->node ? config->node : "Node.js");
        error_hint(err, "Install Node.js 20.9 or later, and name it in the setting node if it is not on PATH.");
    }
    return node;
}

int dashboard_prepare(const struct config *config, struct strings *variables, struct error *err)
{
    AUTO_FREE char *folder = find_folder(config, err);
    AUTO_FREE char *node = folder ? find_node(config, folder, err) : NULL;
    AUTO_FREE char *path = node ? mem_printf("%s/" BUILD_ID, folder) : NULL;
    AUTO_FREE char *build = path ? file_read_line(path, err) : NULL;

    if (!build)
        return -1;
    strings_adopt(variables, mem_printf("RUNMOAT_STARTED_WITH=%s %s %s", node, folder, build));
    return 0;
}

/* The user needs the dashboard, Node.js, and ../lib beside Node.js, from which some of its builds load libraries. */
static int leave_root(const char *folder, const char *node, struct error *err)
{
    AUTO_FREE char *beside = mem_printf("%.*s/../lib", (int)(strrchr(node, '/') - node), node);
    AUTO_FREE char *libraries = realpath(beside, NULL);
    const struct passwd *user;

    if (geteuid() != 0)
        return 0;
    user = process_system_user(DASHBOARD_USER, err);
    if (!user || dashboard_reach(ARGV(folder, node, libraries), user, err) < 0)
        return -1;
    return process_leave_root(DASHBOARD_USER, err);
}

int dashboard_become(const struct config *config, const cJSON *database, struct error *err)
{
    AUTO_FREE char *folder = find_folder(config, err);
    AUTO_FREE char *node = folder ? find_node(config, folder, err) : NULL;
    AUTO_FREE char *entry = node ? mem_printf("%s/" ENTRY, folder) : NULL;
    AUTO_STRINGS environment = {0};

    if (!entry)
        return -1;
    dashboard_environment(config, database, &environment);
    if (leave_root(folder, node, err) < 0)
        return -1;
    if (access(entry, R_OK) < 0) {
        error_errno(err, "could not read %s", entry);
        return error_hint(err, "Run \"chmod -R a+rX %s\".", folder);
    }
    execve(node, (char *const *)ARGV(node, entry), environment.items);
    error_errno(err, "could not run %s", node);
    return error_hint(err, "Let every user run it, or name another Node.js in the setting node.");
}
