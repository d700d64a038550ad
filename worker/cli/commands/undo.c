#include "cli/confirm.h"
#include "cli/dry_run/transaction.h"
#include "cli/notes.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

#define ID_MIN_CHARACTERS 4
#define MOST_LISTED 10

/* Returns the whole id if exactly one run that begins so has been applied, and otherwise the start as it is. */
static char *complete_id(const char *start, const char *root, struct error *err)
{
    AUTO_STRINGS run_ids = {0};

    if (strlen(start) < ID_MIN_CHARACTERS || start[strspn(start, "0123456789abcdefABCDEF-")]) {
        error_set(err, "\"%s\" does not name a run", start);
        error_hint(err, "Give its id, at least the first 4 characters of it, or \"last\".");
        return NULL;
    }
    journal_find_records(start, root, &run_ids);
    if (run_ids.count <= 1)
        return mem_string(run_ids.count == 1 ? run_ids.items[0] : start);
    error_set(err, "more than one run that was applied begins with %s", start);
    return NULL;
}

static const char *word_for(const struct step *step)
{
    const struct node *before = &step->before, *after = &step->after;

    if (before->type == NODE_NONE || after->type == NODE_NONE)
        return before->type == after->type ? NULL : after->type == NODE_NONE ? "remove" : "restore";
    return plan_stays(step) && before->mode == after->mode && after->type == NODE_FOLDER ? NULL : "restore";
}

static void summarise(const struct plan *plan)
{
    static const char *const words[] = {"remove", "restore"};
    size_t counts[COUNT(words)] = {0};

    for (size_t i = 0; i < plan->count; i++)
        for (size_t n = 0; n < COUNT(words); n++)
            counts[n] += span_is(span_of(word_for(&plan->steps[i])), words[n]);
    printf("%zu to remove, %zu to restore.\n", counts[0], counts[1]);
    for (size_t n = 0; n < COUNT(words); n++)
        for (size_t i = 0; i < plan->count; i++)
            if (span_is(span_of(word_for(&plan->steps[i])), words[n])) {
                printf("  %-9s ", words[n]);
                text_show(stdout, plan->steps[i].path, SHOW_ONE_LINE);
                putchar('\n');
            }
}

static int check(struct plan *plan, const struct transaction *transaction, struct error *err)
{
    return plan_check_folder(plan, transaction->folder, "the apply", err) < 0 ? error_hint(err, "Nothing was changed.")
                                                                              : 0;
}

static int nothing_to_undo(const char *run_id, const char *root, struct error *err)
{
    AUTO_STRINGS applied = {0};
    AUTO_BUF list = {0};

    error_set(err, "there is nothing to undo: you have not applied run %s to %s", run_id, root);
    journal_find_records("", root, &applied);
    if (applied.count == 0)
        return error_hint(err, "An apply can be undone once, for %d days, by the user who made it.", RECORD_DAYS);
    for (size_t i = 0; i < applied.count && i < MOST_LISTED; i++)
        buf_printf(&list, "%s%.8s", i > 0 ? ", " : "", applied.items[i]);
    return error_hint(err, "These runs were applied there: %s%s.", list.data,
                      applied.count > MOST_LISTED ? " and more" : "");
}

static int undo(const struct call *call, const char *run_id, const struct transaction *transaction, struct error *err)
{
    const char *interrupted = transaction->last.run_id;
    AUTO_ENTRY record = {0};

    if (journal_read_record(run_id, transaction->root, &record, err) < 0)
        return -1;
    /* Opening the folder may have rolled back its apply, or finished its undo. */
    if (record.plan.count == 0 && interrupted && strncasecmp(interrupted, run_id, strlen(run_id)) == 0)
        return 0;
    if (record.plan.count == 0)
        return nothing_to_undo(run_id, transaction->root, err);
    plan_reverse(&record.plan);
    if (check(&record.plan, transaction, err) < 0)
        return -1;
    summarise(&record.plan);
    if (confirm(call, err, "Undo run %s in %s?", run_id, transaction->root) < 0 ||
        (!call_flag(call, "yes") && check(&record.plan, transaction, err) < 0) ||
        transaction_run(transaction, run_id, true, &record.plan, err) < 0)
        return -1;
    printf("Undid run %s in ", run_id);
    text_show(stdout, transaction->root, SHOW_ONE_LINE);
    puts(".");
    return 0;
}

static int run(const struct call *call, struct error *err)
{
    const char *word = call->operands.items[0], *folder = call_flag(call, "dir");
    AUTO_FREE char *named = strcmp(word, "last") == 0 ? notes_last_dry_run(folder, err) : mem_string(word);
    AUTO_FREE char *guess = named ? complete_id(named, NULL, err) : NULL;
    AUTO_FREE char *path = !guess ? NULL : folder ? mem_string(folder) : notes_folder_of(guess);
    AUTO_TRANSACTION transaction = {0};
    AUTO_FREE char *run_id = NULL;

    if (!path || transaction_open(&transaction, path, err) < 0)
        return -1;
    /* Opening the folder may have finished the run's apply, and so made its record. */
    run_id = complete_id(guess, transaction.root, err);
    return run_id ? undo(call, run_id, &transaction, err) : -1;
}

static const struct flag flags[] = {
    YES_FLAG,
    {"dir", "FOLDER", "the folder; by default the one that the run was given here, or else this one", 'd'},
    {0},
};

const struct command command_undo = {
    .name = "undo",
    .operands = "RUN",
    .summary = "Take back what apply changed in your folder",
    .details = "It restores all of it, with modes and times, or none: none if a file has changed since. It needs no\n"
               "server. A RUN of \"last\" is the last dry run that was tried in this folder.",
    .flags = flags,
    .fewest = 1,
    .most = 1,
    .run = run,
};
