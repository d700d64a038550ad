/* Carries out a plan in a user's folder: all of it or none, even if the process is killed or the power fails. */
#pragma once

#include "cli/dry_run/journal.h"

/* The folder, at the top of the user's, that holds files on their way in and out. */
#define STAGE_NAME ".runmoat-apply"

/* A user's folder, which no other apply or undo can enter while it is open. */
struct transaction {
    int folder, lock;
    char *root;         /* its full path */
    struct entry last;  /* what was interrupted there, if anything: its run_id is NULL otherwise */
    bool finished_last; /* that was finished on opening, rather than rolled back */
};

#define AUTO_TRANSACTION __attribute__((cleanup(transaction_close))) struct transaction

/*
 * First finishes or rolls back whatever was interrupted in the folder, and says so. Call transaction_close whether or
 * not it succeeds.
 */
int transaction_open(struct transaction *transaction, const char *path, struct error *err);
void transaction_close(struct transaction *transaction);

/* Fails if the folder, by its full path, is part of the way through an apply or an undo. It changes nothing. */
int transaction_check_none(const char *root, struct error *err);

/* The plan must have passed plan_check_folder just before. */
int transaction_run(const struct transaction *transaction, const char *run_id, bool is_undo, const struct plan *plan,
                    struct error *err);
