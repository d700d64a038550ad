#include "cli/dry_run/plan.h"

#include <stdlib.h>
#include <string.h>

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->steps[i].path);
        node_free(&plan->steps[i].before);
        node_free(&plan->steps[i].after);
    }
    free(plan->steps);
    *plan = (struct plan){0};
}

struct step *plan_add(struct plan *plan, const char *path)
{
    if (plan->count == plan->capacity) {
        plan->capacity = 2 * plan->capacity + 16;
        plan->steps = mem_checked(reallocarray(plan->steps, plan->capacity, sizeof *plan->steps));
    }
    plan->steps[plan->count] = (struct step){.path = mem_string(path)};
    return &plan->steps[plan->count++];
}

static int by_path(const void *a, const void *b)
{
    const char *first = ((const struct step *)a)->path, *second = ((const struct step *)b)->path;

    return strcmp(strcmp(first, ".") == 0 ? "" : first, strcmp(second, ".") == 0 ? "" : second);
}

void plan_sort(struct plan *plan)
{
    if (plan->count > 0)
        qsort(plan->steps, plan->count, sizeof *plan->steps, by_path);
}

struct step *plan_find(const struct plan *plan, const char *path)
{
    struct step key = {.path = (char *)path};

    return plan->count > 0 ? bsearch(&key, plan->steps, plan->count, sizeof key, by_path) : NULL;
}

bool plan_stays(const struct step *step)
{
    return step->before.type == step->after.type && (step->after.type == NODE_NONE || step->after.type == NODE_FOLDER ||
                                                     strcmp(step->before.identity, step->after.identity) == 0);
}

void plan_reverse(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        struct node before = plan->steps[i].before;

        plan->steps[i].before = plan->steps[i].after;
        plan->steps[i].after = before;
    }
}

void plan_extend(struct plan *plan, const struct plan *later)
{
    size_t sorted_count = plan->count;

    for (size_t i = 0; i < later->count; i++) {
        struct step *step = plan_find(&(struct plan){plan->steps, sorted_count, 0}, later->steps[i].path);

        if (!step) {
            step = plan_add(plan, later->steps[i].path);
            step->before = node_copy(&later->steps[i].before);
        }
        node_free(&step->after);
        step->after = node_copy(&later->steps[i].after);
    }
    plan_sort(plan);
}

char *plan_first_kept_in(const struct plan *plan, int folder, const char *path)
{
    AUTO_STRINGS names = {0};

    node_list(folder, path, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *inner = mem_printf("%s/%s", path, names.items[i]);
        const struct step *step = plan_find(plan, inner);

        if (!step || step->after.type != NODE_NONE)
            return inner;
        free(inner);
    }
    return NULL;
}

static int check_step(const struct plan *plan, struct step *step, int folder, const char *since, struct error *err)
{
    struct node *before = &step->before;
    bool is_folder = before->type == NODE_FOLDER;
    AUTO_FREE char *kept = is_folder && !plan_stays(step) ? plan_first_kept_in(plan, folder, step->path) : NULL;
    AUTO_NODE now = {0};

    if (node_examine(folder, step->path, &now) < 0)
        return error_errno(err, "could not examine %s", step->path);
    if (is_folder && now.type == NODE_FOLDER && plan_stays(step) && before->mode == step->after.mode)
        before->mode = step->after.mode = now.mode;
    if (before->type == NODE_NONE && now.type != NODE_NONE)
        return error_set(err, "%s has been added since %s", step->path, since);
    if (!node_is_at(folder, step->path, before) ||
        (before->type != NODE_NONE && before->type != NODE_LINK && now.mode != before->mode))
        return error_set(err, "%s has changed since %s", step->path, since);
    if (kept)
        return error_set(err, "%s has been added since %s, in a folder that would be removed", kept, since);
    before->mtime_ns = now.mtime_ns;
    buf_free(&before->xattrs);
    before->xattrs = buf_take(&now.xattrs);
    return 0;
}

int plan_check_folder(struct plan *plan, int folder, const char *since, struct error *err)
{
    for (size_t i = 0; i < plan->count; i++)
        if (check_step(plan, &plan->steps[i], folder, since, err) < 0)
            return -1;
    return 0;
}
