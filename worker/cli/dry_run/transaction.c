/*
 * A plan goes through three phases, and the journal says which it is in.
 *
 *   taking out   New inodes are made in the stage as new-N, where N is a step's number. Kept ones get their new
 *                content. Each inode that leaves its path is moved to the stage as old-N, the deepest first.
 *   putting in   Each path that gets an inode has it moved there from the stage. A moved file is one of the old-N.
 *   done         The stage is removed, with all that was deleted, and folders get their modes and times.
 *
 * In either of the first two, the names in the stage show which moves have been made. So a rollback needs only the
 * plan and the phase, and can itself be interrupted and begun again.
 */
#include "cli/dry_run/transaction.h"

#include "common/files.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAMES_FILE "names"
#define NAME_SIZE sizeof "new-18446744073709551615"

/* Where a step's new inode comes from, and what becomes of its old one. */
struct route {
    char old_name[NAME_SIZE], source[NAME_SIZE]; /* names in the stage; each is empty if nothing moves that way */
    const struct step *kept;   /* for another name of an inode that the folder has: a step that has it */
    const struct route *twin;  /* for another name of a new inode: the route that makes it */
    const struct node *update; /* what its old inode becomes, if that is kept anywhere */
};

struct work {
    const struct entry *entry;
    const struct step *steps;
    size_t count;
    struct route *routes;
    int folder, stage;
};

static void end_work(struct work *work)
{
    free(work->routes);
    mem_close(&work->stage);
}

#define AUTO_WORK __attribute__((cleanup(end_work))) struct work

/* One name of an inode, on one side of a step. */
struct name {
    const struct node *node;
    size_t step;
    bool is_after;
};

static int compare_inodes(const struct name *a, const struct name *b)
{
    return a->node->type != b->node->type ? (int)a->node->type - (int)b->node->type
                                          : strcmp(a->node->identity, b->node->identity);
}

static int by_inode_and_side(const void *first, const void *second)
{
    const struct name *a = first, *b = second;
    int order = compare_inodes(a, b);

    return order ? order : a->is_after != b->is_after ? a->is_after - b->is_after : a->step < b->step ? -1 : 1;
}

/* Takes the names of one inode, the old ones first. Each new name takes over one that leaves, while there are any. */
static void route_inode(struct work *work, const struct name *names, size_t count)
{
    bool is_file = names->node->type == NODE_FILE;
    size_t old_count = 0, leaving = 0;

    while (old_count < count && !names[old_count].is_after)
        old_count++;
    for (size_t i = 0; i < old_count && old_count < count && names->node->type != NODE_FOLDER; i++)
        work->routes[names[i].step].update = names[old_count].node;
    for (size_t i = old_count; i < count; i++) {
        struct route *route = &work->routes[names[i].step];

        if (plan_stays(&work->steps[names[i].step]))
            continue;
        while (leaving < old_count && plan_stays(&work->steps[names[leaving].step]))
            leaving++;
        if (leaving < old_count) {
            snprintf(route->source, NAME_SIZE, "old-%zu", names[leaving++].step);
            continue;
        }
        snprintf(route->source, NAME_SIZE, "new-%zu", names[i].step);
        route->kept = is_file && old_count > 0 ? &work->steps[names->step] : NULL;
        route->twin = is_file && old_count == 0 && i > 0 ? &work->routes[names->step] : NULL;
    }
}

static struct work begin_work(int folder, const struct entry *entry)
{
    struct work work = {entry, entry->plan.steps, entry->plan.count, NULL, folder, -1};
    AUTO_FREE struct name *names = mem_zeroed((2 * work.count + 1) * sizeof *names);
    size_t count = 0;

    work.routes = mem_zeroed((work.count + 1) * sizeof *work.routes);
    for (size_t i = 0; i < work.count; i++) {
        const struct step *step = &work.steps[i];

        if (step->before.type != NODE_NONE)
            names[count++] = (struct name){&step->before, i, false};
        if (step->after.type != NODE_NONE)
            names[count++] = (struct name){&step->after, i, true};
        if (step->before.type != NODE_NONE && !plan_stays(step))
            snprintf(work.routes[i].old_name, NAME_SIZE, "old-%zu", i);
    }
    qsort(names, count, sizeof *names, by_inode_and_side);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_inodes(&names[first], &names[end]) == 0)
            end++;
        route_inode(&work, &names[first], end - first);
    }
    return work;
}

static void open_stage(struct work *work)
{
    work->stage = openat(work->folder, STAGE_NAME, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool exists(int folder, const char *path)
{
    AUTO_CLOSE int parent = node_open_parent(folder, path);
    struct stat status;

    return parent >= 0 && fstatat(parent, basename(path), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* What has been done must be on the disk before the journal says that it has. */
static int enter_phase(const struct work *work, enum phase phase, struct error *err)
{
    if (syncfs(work->folder) < 0)
        return error_errno(err, "could not write %s to its disk", work->entry->root);
    return journal_set_phase(work->entry->root, phase, err);
}

/* For a person who finds the stage, and has no journal. */
static int write_names(const struct work *work)
{
    AUTO_NODE list = {.type = NODE_FILE,
                      .mode = S_IRUSR | S_IWUSR,
                      .mtime_ns = node_now_ns(),
                      .owner = (uid_t)-1,
                      .group = (gid_t)-1};

    buf_printf(&list.content, "runmoat was %s run %s. The files here belong at these paths:\n",
               work->entry->is_undo ? "undoing" : "applying", work->entry->run_id);
    for (size_t i = 0; i < work->count; i++)
        if (work->routes[i].old_name[0])
            buf_printf(&list.content, "%s\t%s\n", work->routes[i].old_name, work->steps[i].path);
    return node_make(work->stage, NAMES_FILE, &list);
}

static int make_new(const struct work *work, size_t i)
{
    const struct route *route = &work->routes[i];
    AUTO_CLOSE int parent = route->kept ? node_open_parent(work->folder, route->kept->path) : -1;

    if (!span_starts(span_of(route->source), "new-"))
        return 0;
    if (route->kept)
        return parent < 0 ? -1 : linkat(parent, basename(route->kept->path), work->stage, route->source, 0);
    if (route->twin)
        return linkat(work->stage, route->twin->source, work->stage, route->source, 0);
    return node_make(work->stage, route->source, &work->steps[i].after);
}

/* What is in the stage at the end is destroyed, so a folder goes there only if it is empty. */
static int move_to_stage(const struct work *work, const char *path, enum node_type type, const char *name)
{
    AUTO_STRINGS names = {0};

    if (type == NODE_FOLDER && (node_list(work->folder, path, &names) < 0 || names.count > 0)) {
        errno = names.count > 0 ? ENOTEMPTY : errno;
        return -1;
    }
    return node_move(work->folder, path, work->stage, name);
}

static int take_out(struct work *work, struct error *err)
{
    const struct step *steps = work->steps;

    for (size_t i = 0; i < work->count; i++)
        if (steps[i].before.type == NODE_FOLDER && node_unlock(work->folder, steps[i].path) < 0)
            return error_errno(err, "could not write in %s", steps[i].path);
    if (mkdirat(work->folder, STAGE_NAME, S_IRWXU) < 0 || (open_stage(work), work->stage) < 0 || write_names(work) < 0)
        return error_errno(err, "could not write in %s", work->entry->root);
    for (size_t i = 0; i < work->count; i++)
        if (make_new(work, i) < 0)
            return error_errno(err, "could not write %s", steps[i].path);
    for (size_t i = 0; i < work->count; i++)
        if (work->routes[i].update && node_update(work->folder, steps[i].path, work->routes[i].update) < 0)
            return error_errno(err, "could not write %s", steps[i].path);
    for (size_t i = work->count; i-- > 0;)
        if (work->routes[i].old_name[0] &&
            move_to_stage(work, steps[i].path, steps[i].before.type, work->routes[i].old_name) < 0)
            return error_errno(err, "could not move, replace or delete %s", steps[i].path);
    return 0;
}

static int put_in(const struct work *work, struct error *err)
{
    for (size_t i = 0; i < work->count; i++)
        if (work->routes[i].source[0] &&
            node_move(work->stage, work->routes[i].source, work->folder, work->steps[i].path) < 0)
            return error_errno(err, "could not write %s", work->steps[i].path);
    return 0;
}

/* Removes the stage and the journal. Each folder gets the mode and time of one side of its step, the deepest first. */
static int finish(const struct work *work, bool was_carried_out, struct error *err)
{
    AUTO_FREE char *stage = mem_printf("/proc/self/fd/%d/" STAGE_NAME, work->folder);

    folder_remove(stage);
    for (size_t i = work->count; i-- > 0;) {
        const struct node *node = was_carried_out ? &work->steps[i].after : &work->steps[i].before;

        if (node->type == NODE_FOLDER && node_update(work->folder, work->steps[i].path, node) < 0) {
            fputs("runmoat: could not set the mode and time of ", stderr);
            text_show(stderr, work->steps[i].path, SHOW_ONE_LINE);
            fprintf(stderr, ": %s\n", strerror(errno));
        }
    }
    if (syncfs(work->folder) < 0)
        return error_errno(err, "could not write %s to its disk", work->entry->root);
    return journal_end(work->entry, was_carried_out, err);
}

static int in_the_way(const char *path, struct error *err)
{
    error_set(err, "%s has been changed since, and rolling back would lose that", path);
    return error_hint(err, "Move it out of the folder, and give this command again.");
}

static int undo_putting_in(const struct work *work, struct error *err)
{
    for (size_t i = work->count; i-- > 0;) {
        const struct step *step = &work->steps[i];
        const char *source = work->routes[i].source;

        if (!source[0] || exists(work->stage, source) || !exists(work->folder, step->path))
            continue;
        if (!node_is_at(work->folder, step->path, &step->after))
            return in_the_way(step->path, err);
        if (move_to_stage(work, step->path, step->after.type, source) < 0)
            return errno == ENOTEMPTY ? in_the_way(step->path, err) : error_errno(err, "could not move %s", step->path);
    }
    return 0;
}

/* Whether a file that is changed in place holds nothing but what the plan, or a rollback of it, wrote. */
static bool is_ours(const struct work *work, const struct step *step, const struct node *update)
{
    return node_is_at(work->folder, step->path, update) || node_is_at(work->folder, step->path, &step->before) ||
           node_starts_at(work->folder, step->path, update) || node_starts_at(work->folder, step->path, &step->before);
}

/* What is neither at its path nor in the stage has been removed since, and is made again from the journal. */
static int undo_taking_out(const struct work *work, struct error *err)
{
    for (size_t i = 0; i < work->count; i++) {
        const struct step *step = &work->steps[i];
        const struct route *route = &work->routes[i];

        if (route->old_name[0] && exists(work->stage, route->old_name) &&
            node_move(work->stage, route->old_name, work->folder, step->path) < 0)
            return errno == EEXIST ? in_the_way(step->path, err) : error_errno(err, "could not restore %s", step->path);
        if (step->before.type != NODE_NONE && !exists(work->folder, step->path) &&
            node_make(work->folder, step->path, &step->before) < 0)
            return error_errno(err, "could not restore %s", step->path);
        if (route->update && !is_ours(work, step, route->update))
            return in_the_way(step->path, err);
        if (route->update && node_update(work->folder, step->path, &step->before) < 0)
            return error_errno(err, "could not restore %s", step->path);
    }
    return 0;
}

/* The new inodes are removed first, since a full disk may need their space for what is restored. */
static int roll_back(struct work *work, enum phase phase, struct error *err)
{
    if (work->stage < 0 && phase == PHASE_PUTTING_IN)
        mkdirat(work->folder, STAGE_NAME, S_IRWXU);
    if (work->stage < 0)
        open_stage(work);
    if (phase == PHASE_PUTTING_IN && (undo_putting_in(work, err) < 0 || enter_phase(work, PHASE_TAKING_OUT, err) < 0))
        return -1;
    for (size_t i = 0; i < work->count; i++)
        if (span_starts(span_of(work->routes[i].source), "new-"))
            unlinkat(work->stage, work->routes[i].source, 0);
    return undo_taking_out(work, err) < 0 ? -1 : finish(work, false, err);
}

static int carry_out(struct work *work, struct error *err)
{
    struct error second = {0};

    if (journal_begin(work->entry, err) < 0)
        return error_hint(err, "Nothing was changed.");
    if (take_out(work, err) == 0 && enter_phase(work, PHASE_PUTTING_IN, err) == 0 && put_in(work, err) == 0 &&
        enter_phase(work, PHASE_DONE, err) == 0)
        return finish(work, true, err);
    if (roll_back(work, journal_phase(work->entry->root), &second) == 0)
        return error_hint(err, "Nothing was changed.");
    return error_hint(err, "It could not all be taken back (%.300s). The next apply or undo there will try again.",
                      second.message);
}

int transaction_run(const struct transaction *transaction, const char *run_id, bool is_undo, const struct plan *plan,
                    struct error *err)
{
    struct entry entry = {(char *)run_id, transaction->root, is_undo, *plan};
    AUTO_WORK work = begin_work(transaction->folder, &entry);
    sigset_t all, before;
    int result;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before); /* Ctrl-C waits until the folder is whole */
    result = carry_out(&work, err);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}

static int recover(struct transaction *transaction, enum phase phase, struct error *err)
{
    const struct entry *last = &transaction->last;
    AUTO_WORK work = begin_work(transaction->folder, last);
    const char *what = last->is_undo ? "undo" : "apply";

    transaction->finished_last = phase == PHASE_DONE;
    if ((phase == PHASE_DONE ? finish(&work, true, err) : roll_back(&work, phase, err)) < 0)
        return error_wrap(err, "an %s of run %s was interrupted", what, last->run_id);
    printf("An %s of run %s was interrupted, and has now been %s.\n", what, last->run_id,
           phase == PHASE_DONE ? "finished" : "rolled back");
    return 0;
}

int transaction_open(struct transaction *transaction, const char *path, struct error *err)
{
    enum phase phase;

    *transaction = (struct transaction){.folder = -1, .lock = -1, .root = realpath(path, NULL)};
    if (!transaction->root || (transaction->folder = open(transaction->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(err, "could not open %s", path);
    transaction->lock = journal_lock(transaction->root, err);
    if (transaction->lock < 0)
        return -1;
    phase = journal_phase(transaction->root);
    if (phase != PHASE_NONE)
        return journal_read(transaction->root, &transaction->last, err) < 0 ? -1 : recover(transaction, phase, err);
    if (!exists(transaction->folder, STAGE_NAME))
        return 0;
    error_set(err, "%s/" STAGE_NAME " was left by another user's apply or undo, or by one before the folder was moved",
              transaction->root);
    return error_hint(err, "Give the command again as that user and in that place. Or put the files back as its file "
                           "\"" NAMES_FILE "\" lists them, and remove it.");
}

void transaction_close(struct transaction *transaction)
{
    if (!transaction->root)
        return;
    mem_close(&transaction->folder);
    mem_close(&transaction->lock);
    mem_release(&transaction->root);
    journal_free(&transaction->last);
}

int transaction_check_none(const char *root, struct error *err)
{
    AUTO_FREE char *stage = mem_printf("%s/" STAGE_NAME, root);
    AUTO_ENTRY entry = {0};
    bool is_ours = journal_phase(root) != PHASE_NONE && journal_read(root, &entry, err) == 0;

    if (!is_ours && access(stage, F_OK) < 0)
        return 0;
    error_set(err, "an apply or undo in %s has not finished", root);
    if (!is_ours)
        return error_hint(err, "The file " STAGE_NAME "/" NAMES_FILE " there says what it was doing.");
    return error_hint(err, "If it was interrupted, give that command again: runmoat %s %s",
                      entry.is_undo ? "undo" : "apply", entry.run_id);
}
