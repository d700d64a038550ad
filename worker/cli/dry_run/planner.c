#include "cli/dry_run/planner.h"

#include "cli/dry_run/links.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct planner {
    struct changeset *changeset;
    struct plan *plan;
    int folder;
    const char *root;
    mode_t umask;
    int64_t now_ns, delay_ns; /* the delay is from the run's last write until now */
};

static void set_content(const struct planner *planner, const struct side *side, struct node *node)
{
    AUTO_FREE char *target = side->type == NODE_LINK ? link_for_host(planner->root, buf_span(&side->content)) : NULL;

    buf_free(&node->content);
    buf_add(&node->content, target ? span_of(target) : buf_span(&side->content));
}

static bool has_mode_of(const struct edit *edit, const struct node *found)
{
    if (found->type == NODE_LINK || (found->type == NODE_FOLDER && edit->before.mode == edit->after.mode))
        return true;
    if (edit->before.mode != UNSTATED_MODE)
        return found->mode == edit->before.mode;
    return found->type == NODE_FOLDER || !(found->mode & S_IXUSR) == !edit->before.executable;
}

/* A folder that the run made may be there already, and one that only held its files need not be. */
static int read_before(const struct planner *planner, const struct edit *edit, struct node *found, struct error *err)
{
    bool is_free_folder = edit->after.type == NODE_FOLDER && edit->before.mode == UNSTATED_MODE &&
                          (edit->before.type == NODE_NONE || edit->before.type == NODE_FOLDER);

    if (node_examine(planner->folder, edit->path, found) < 0)
        return error_errno(err, "could not examine %s", edit->path);
    if (is_free_folder && (found->type == NODE_NONE || found->type == NODE_FOLDER))
        return 0;
    if (edit->before.type == NODE_NONE && found->type != NODE_NONE)
        return error_set(err, "%s would be added, but exists", edit->path);
    set_content(planner, &edit->before, found);
    if (found->type != edit->before.type ||
        (found->type != NODE_NONE && !(has_mode_of(edit, found) && node_is_at(planner->folder, edit->path, found))))
        return error_set(err, "%s has changed since the run", edit->path);
    return 0;
}

static mode_t mode_after(const struct planner *planner, const struct edit *edit, const struct edit *origin,
                         const struct node *old)
{
    const struct side *after = &edit->after;
    mode_t usual = after->type == NODE_FOLDER || after->executable ? ACCESSPERMS : DEFFILEMODE;

    /* Only a dry run has had the user's umask. */
    if (!old)
        return after->mode == UNSTATED_MODE     ? usual & ~planner->umask
               : planner->changeset->is_dry_run ? after->mode
                                                : after->mode & ~planner->umask;
    if (origin->before.mode != UNSTATED_MODE && after->mode != UNSTATED_MODE)
        return origin->before.mode == after->mode ? old->mode : after->mode;
    /* The run never saw the real mode, so it can only have changed whether the file is executable. */
    if (after->type == NODE_FOLDER || after->executable == origin->before.executable)
        return old->mode & (after->type == NODE_FOLDER ? ALLPERMS : ACCESSPERMS);
    return after->executable ? (old->mode & ACCESSPERMS) | S_IXUSR | (old->mode & (S_IRGRP | S_IROTH)) >> 2
                             : old->mode & DEFFILEMODE;
}

static bool is_from_the_run(const struct changeset *changeset, int64_t time_ns)
{
    return time_ns != UNSTATED_TIME && time_ns >= changeset->started_ns && time_ns <= changeset->finished_ns;
}

/*
 * What the script wrote gets the time of the apply, in the order in which it was written. With the time of the run,
 * make would take it for older than whatever was built in between.
 */
static int64_t time_after(const struct planner *planner, const struct edit *edit)
{
    if (edit->mtime_ns == UNSTATED_TIME)
        return planner->now_ns;
    return edit->mtime_ns + (is_from_the_run(planner->changeset, edit->mtime_ns) ? planner->delay_ns : 0);
}

/* The edit whose inode this one ends with. A change that states no mode, such as a task's, is made in place. */
static const struct edit *origin_of(const struct planner *planner, const struct edit *edit, const struct step *step)
{
    bool in_place =
        step->before.type == edit->after.type &&
        (edit->after.type == NODE_FOLDER || (edit->after.type == NODE_FILE && edit->after.mode == UNSTATED_MODE));
    const struct edit *origin = in_place ? edit : changeset_find(planner->changeset, edit->origin);
    const struct step *source = origin ? plan_find(planner->plan, origin->path) : NULL;

    if (!source || source->before.type != edit->after.type)
        return NULL;
    return edit->after.type != NODE_LINK ||
                   span_equal(buf_span(&origin->before.content), buf_span(&edit->after.content))
               ? origin
               : NULL;
}

/* A file that takes another's place, as after sed -i, is a new inode, but keeps that one's owner and attributes. */
static void plan_after(const struct planner *planner, const struct edit *edit, struct step *step)
{
    const struct edit *origin = origin_of(planner, edit, step);
    bool replaces = !origin && step->before.type == edit->after.type;
    const struct node *old = origin ? &plan_find(planner->plan, origin->path)->before : replaces ? &step->before : NULL;
    struct node *after = &step->after;

    *after = old ? node_copy(old) : (struct node){.type = edit->after.type, .owner = (uid_t)-1, .group = (gid_t)-1};
    if (!origin) {
        free(after->identity);
        after->identity = mem_printf("new:%s", edit->hard_link ? edit->hard_link : edit->path);
    }
    set_content(planner, &edit->after, after);
    after->mode = mode_after(planner, edit, origin ? origin : edit, old);
    after->mtime_ns = time_after(planner, edit);
}

/* A folder that the changeset does not mention, or that is not chosen. It is made if it is missing. */
static int plan_parent(const struct planner *planner, const char *path, bool is_written, struct error *err)
{
    struct step *step = plan_add(planner->plan, path);

    if (node_examine(planner->folder, path, &step->before) < 0)
        return error_errno(err, "could not examine %s", path);
    step->after = node_copy(&step->before);
    if (step->before.type == NODE_NONE) {
        step->after.type = NODE_FOLDER;
        step->after.mode = ACCESSPERMS & ~planner->umask;
        step->after.identity = mem_printf("new:%s", path);
    }
    if (is_written)
        step->after.mtime_ns = planner->now_ns;
    return 0;
}

/* Each round adds the parents that the steps so far lack. One that is new needs its own parent in the next. */
static int plan_parents(const struct planner *planner, struct error *err)
{
    struct plan *plan = planner->plan;
    AUTO_STRINGS missing = {0};

    for (size_t i = 0; i < plan->count; i++) {
        AUTO_FREE char *parent = changeset_parent_path(plan->steps[i].path);

        if (!plan_stays(&plan->steps[i]) && !plan_find(plan, parent))
            strings_add(&missing, parent);
    }
    if (missing.count == 0 && !plan_find(plan, ".") && plan_parent(planner, ".", false, err) < 0)
        return -1;
    strings_sort(&missing);
    for (size_t i = 0; i < missing.count; i++)
        if ((i == 0 || strcmp(missing.items[i - 1], missing.items[i]) != 0) &&
            plan_parent(planner, missing.items[i], true, err) < 0)
            return -1;
    plan_sort(plan);
    return missing.count > 0 ? plan_parents(planner, err) : 0;
}

/* Goes from the deepest up, since a folder that is kept keeps those above it. */
static int keep_folders_in_use(const struct planner *planner, bool partial, struct error *err)
{
    for (size_t i = planner->plan->count; i-- > 0;) {
        struct step *step = &planner->plan->steps[i];
        AUTO_FREE char *kept = step->before.type == NODE_FOLDER && !plan_stays(step)
                                   ? plan_first_kept_in(planner->plan, planner->folder, step->path)
                                   : NULL;

        if (kept && (!partial || step->after.type != NODE_NONE))
            return error_set(err, "%s would be removed, but holds %s, which the run did not see", step->path, kept);
        if (kept) {
            node_free(&step->after);
            step->after = node_copy(&step->before);
        }
    }
    return 0;
}

/* What is new in a set-group-id folder takes the folder's group. */
static int settle_in_parents(const struct planner *planner, struct error *err)
{
    for (size_t i = 1; i < planner->plan->count; i++) {
        struct step *step = &planner->plan->steps[i];
        AUTO_FREE char *path = changeset_parent_path(step->path);
        const struct step *parent = plan_find(planner->plan, path);

        if (plan_stays(step) || step->after.type == NODE_NONE)
            continue;
        if (parent->after.type != NODE_FOLDER)
            return error_set(err, "%s would be written through a link, or through something that is no folder",
                             step->path);
        if (step->after.group == (gid_t)-1 && (parent->after.mode & S_ISGID))
            step->after.group = parent->after.group;
    }
    return 0;
}

/* A folder that was only given a step as a parent has not had its own edit made. */
static bool was_made(const struct planner *planner, const struct plan *applied, const struct edit *edit)
{
    const struct step *step = plan_find(applied, edit->path);

    return step && step->after.type == edit->after.type && node_is_at(planner->folder, edit->path, &step->after) &&
           (edit->after.type != NODE_FOLDER || edit->is_minor || step->after.mode == edit->after.mode);
}

int planner_plan(struct changeset *changeset, int folder, const char *root, const struct plan *applied, bool partial,
                 struct plan *out, struct error *err)
{
    struct planner planner = {changeset, out, folder, root, umask(0), node_now_ns(), INT64_MAX};

    umask(planner.umask);
    for (struct edit *edit = changeset->edits; edit < changeset->edits + changeset->count; edit++) {
        edit->is_chosen = edit->is_chosen && !was_made(&planner, applied, edit);
        if (edit->is_chosen && read_before(&planner, edit, &plan_add(out, edit->path)->before, err) < 0)
            return -1;
        if (is_from_the_run(changeset, edit->mtime_ns))
            planner.delay_ns = MIN(planner.delay_ns, planner.now_ns - edit->mtime_ns);
    }
    plan_sort(out);
    for (const struct edit *edit = changeset->edits; edit < changeset->edits + changeset->count; edit++)
        if (edit->is_chosen && edit->after.type != NODE_NONE)
            plan_after(&planner, edit, plan_find(out, edit->path));
    if (plan_parents(&planner, err) < 0 || keep_folders_in_use(&planner, partial, err) < 0)
        return -1;
    return settle_in_parents(&planner, err);
}
