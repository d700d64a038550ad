#include "cli/dry_run/selection.h"

#include <stdlib.h>
#include <string.h>

enum need {
    NOT_NEEDED,
    AS_PARENT, /* a new folder, which is made only to hold what is needed */
    NEEDED
};

struct selection {
    const struct changeset *changeset;
    enum need *needs; /* for each edit */
    size_t *waiting;  /* the needed edits whose own needs have not been added yet */
    size_t waiting_count;
};

static void add(struct selection *selection, const struct edit *edit)
{
    size_t at = edit ? (size_t)(edit - selection->changeset->edits) : 0;

    if (edit && selection->needs[at] != NEEDED) {
        selection->needs[at] = NEEDED;
        selection->waiting[selection->waiting_count++] = at;
    }
}

static size_t add_beneath(struct selection *selection, const char *folder)
{
    size_t count;
    const struct edit *first = changeset_beneath(selection->changeset, folder, &count);

    for (size_t i = 0; i < count; i++)
        add(selection, &first[i]);
    return count;
}

static void add_parents(struct selection *selection, const char *path)
{
    AUTO_FREE char *rest = mem_string(path);

    for (char *slash; (slash = strrchr(rest, '/'));) {
        const struct edit *parent = (*slash = '\0', changeset_find(selection->changeset, rest));
        enum need *need = parent ? &selection->needs[parent - selection->changeset->edits] : NULL;

        if (parent && parent->before.type == NODE_NONE && *need == NOT_NEEDED)
            *need = AS_PARENT;
        else if (parent && parent->before.type != NODE_NONE && parent->before.type != NODE_FOLDER)
            add(selection, parent);
    }
}

static void add_needs_of(struct selection *selection, const struct edit *edit)
{
    const char *related[] = {edit->moved_from, edit->moved_to, edit->hard_link,
                             edit->after.type == NODE_FOLDER ? NULL : edit->origin};

    for (size_t i = 0; i < COUNT(related); i++)
        add(selection, changeset_find(selection->changeset, related[i]));
    if (edit->before.type == NODE_FOLDER && edit->after.type != NODE_FOLDER)
        add_beneath(selection, edit->path);
    add_parents(selection, edit->path);
}

/* As a changeset has it: with no "./" before it, and no "/" after. The caller frees it. */
static char *plain_path(const char *root, const char *typed)
{
    struct span path = span_of(typed);

    if (span_starts(path, root) && (typed[strlen(root)] == '/' || !typed[strlen(root)]))
        path = span_of(typed + strlen(root) + strspn(typed + strlen(root), "/"));
    while (span_starts(path, "./"))
        path = span_of(path.data + strlen("./"));
    while (path.length > 1 && span_ends(path, "/"))
        path.length--;
    return path.length > 0 || !typed[0] ? span_string(path) : mem_string(".");
}

int selection_narrow(struct changeset *changeset, const char *root, char *const *paths, size_t count, struct error *err)
{
    AUTO_FREE enum need *needs = mem_zeroed((changeset->count + 1) * sizeof *needs);
    AUTO_FREE size_t *waiting = mem_zeroed((changeset->count + 1) * sizeof *waiting);
    struct selection selection = {changeset, needs, waiting, 0};

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = plain_path(root, paths[i]);

        add(&selection, changeset_find(changeset, path));
        if (add_beneath(&selection, path) == 0 && !changeset_find(changeset, path)) {
            error_set(err, "the run changed nothing at \"%s\"", paths[i]);
            return error_hint(err, "Nothing was changed. Give paths as \"runmoat diff\" shows them.");
        }
    }
    while (selection.waiting_count > 0)
        add_needs_of(&selection, &changeset->edits[waiting[--selection.waiting_count]]);
    for (size_t i = 0; i < changeset->count; i++)
        changeset->edits[i].is_chosen = changeset->edits[i].is_chosen && needs[i] != NOT_NEEDED;
    return 0;
}
