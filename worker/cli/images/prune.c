#include "cli/images/prune.h"

#include "cli/images/store.h"
#include "common/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRUNED_PREFIX "pruned-"

/*
 * An image is built from hard links to its base's files, and the build never replaces this one. So an image came from a
 * base if both have the same inode here.
 */
#define SHARED_WITH_BASE "installer/usr/bin/env"

struct pruning {
    const struct config *config;
    bool dry_run;
    struct strings kept; /* the folders of the images that stay */
    cJSON *report;
};

static void add_to_report(struct pruning *pruning, const char *name, const char *kind, const char *action,
                          const char *reason)
{
    cJSON *row = json_append_object(pruning->report);

    cJSON_AddStringToObject(row, "name", name);
    cJSON_AddStringToObject(row, "kind", kind);
    cJSON_AddStringToObject(row, "action", action);
    cJSON_AddStringToObject(row, "reason", reason);
}

/* Renames it first, so that nothing half removed is ever found under its own name. */
static int remove_entry(const char *images, const char *name, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/%s", images, name);
    AUTO_FREE char *renamed =
        mem_printf("%s/%s%s", images, span_starts(span_of(name), PRUNED_PREFIX) ? "" : PRUNED_PREFIX, name);
    struct stat status;

    if (rename(path, renamed) < 0)
        return error_errno(err, "could not remove %s", path);
    folder_remove(renamed);
    if (lstat(renamed, &status) < 0)
        return 0;
    error_set(err, "could not remove all of %s", renamed);
    return error_hint(err, "Unmount anything that is mounted in it, and prune again.");
}

static int discard(struct pruning *pruning, const char *name, const char *kind, const char *reason, struct error *err)
{
    if (!pruning->dry_run && remove_entry(pruning->config->image_dir, name, err) < 0)
        return -1;
    add_to_report(pruning, name, kind, pruning->dry_run ? "would remove" : "removed", reason);
    return 0;
}

static const char *reason_to_keep(const struct config *config, const char *folder, bool unused)
{
    if (store_is_current(config, folder))
        return "it is current";
    if (config->image && store_same_file(config->image, folder))
        return "the setting \"image\" names it";
    return unused ? NULL : "it is in use";
}

static int prune_image(struct pruning *pruning, const char *name, struct error *err)
{
    AUTO_FREE char *folder = mem_printf("%s/%s", pruning->config->image_dir, name);
    /* Lock first, and then read "current": "image use" moves that link while it holds the shared lock. */
    AUTO_CLOSE int lock = store_lock_exclusive(folder);
    const char *reason;

    if (lock < 0 && errno != EWOULDBLOCK)
        return error_errno(err, "could not lock %s", folder);
    reason = reason_to_keep(pruning->config, folder, lock >= 0);
    if (!reason)
        return discard(pruning, name, "image", "nothing uses it", err);
    strings_add(&pruning->kept, folder);
    add_to_report(pruning, name, "image", "kept", reason);
    return 0;
}

/* Whether this path, within an entry, is the same file as within an image that stays. */
static bool is_shared(const struct pruning *pruning, const char *name, const char *within)
{
    AUTO_FREE char *path = mem_printf("%s/%s/%s", pruning->config->image_dir, name, within);

    for (size_t i = 0; i < pruning->kept.count; i++) {
        AUTO_FREE char *other = mem_printf("%s/%s", pruning->kept.items[i], within);

        if (store_same_file(path, other))
            return true;
    }
    return false;
}

static int prune_cached(struct pruning *pruning, const char *name, struct error *err)
{
    if (span_starts(span_of(name), "recipe-") && !is_shared(pruning, name, "."))
        return discard(pruning, name, "recipe", "its image is gone", err);
    if (span_starts(span_of(name), "base-") && !is_shared(pruning, name, SHARED_WITH_BASE))
        return discard(pruning, name, "base", "no image that stays was built from it", err);
    return 0;
}

static int prune_leftover(struct pruning *pruning, const char *name, struct error *err)
{
    if (span_starts(span_of(name), PRUNED_PREFIX) || strcmp(name, STORE_UNFINISHED) == 0)
        return discard(pruning, name, "leftover", "a command was cut short", err);
    return 0;
}

int prune_images(const struct config *config, bool dry_run, cJSON *report, struct error *err)
{
    struct pruning pruning = {.config = config, .dry_run = dry_run, .report = report};
    AUTO_CLOSE int lock = -1;
    AUTO_STRINGS names = {0};
    int result;

    if (access(config->image_dir, F_OK) < 0 && errno == ENOENT)
        return 0;
    lock = store_lock(config, err);
    result = lock < 0 ? -1 : store_entries(config, &names, err);
    /*
     * Leftovers go first, because removing an entry renames it, perhaps to a leftover's name. Bases and recipes go
     * last, because the images that stay decide which of them are needed.
     */
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = prune_leftover(&pruning, names.items[i], err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = store_is_image(names.items[i]) ? prune_image(&pruning, names.items[i], err) : 0;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = prune_cached(&pruning, names.items[i], err);
    strings_free(&pruning.kept);
    return result;
}
