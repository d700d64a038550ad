/*
 * What apply and undo keep under ~/.local/state/runmoat: a journal of the plan that is being carried out in a folder,
 * and a record of each run that has been applied. Neither is kept in the folder, where a script could forge one.
 */
#pragma once

#include "cli/dry_run/plan.h"

#define RECORD_DAYS 30 /* for which a record is kept */

/* How far a plan has come. worker/cli/dry_run/transaction.c says what each phase does. */
enum phase {
    PHASE_NONE,
    PHASE_TAKING_OUT,
    PHASE_PUTTING_IN,
    PHASE_DONE
};

/* A plan, and what it is for. */
struct entry {
    char *run_id, *root;
    bool is_undo;
    struct plan plan;
};

#define AUTO_ENTRY __attribute__((cleanup(journal_free))) struct entry

void journal_free(struct entry *entry);

/* Keeps every other apply and undo out of the folder at root, until the descriptor that it returns is closed. */
int journal_lock(const char *root, struct error *err);

enum phase journal_phase(const char *root);
int journal_set_phase(const char *root, enum phase phase, struct error *err);

/* Writes the journal, in PHASE_TAKING_OUT. */
int journal_begin(const struct entry *entry, struct error *err);
int journal_read(const char *root, struct entry *out, struct error *err);

/* Removes the journal. If its plan was carried out, the run's record is first brought up to date. */
int journal_end(const struct entry *entry, bool was_carried_out, struct error *err);

/* Reads what applying a run has done to a folder. The plan is empty if there is no record. */
int journal_read_record(const char *run_id, const char *root, struct entry *out, struct error *err);

/* Adds the id of each run that has a record and that starts with prefix, once. root may be NULL for any folder. */
void journal_find_records(const char *prefix, const char *root, struct strings *run_ids);
