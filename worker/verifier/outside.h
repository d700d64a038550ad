/*
 * The evidence that the database's owner cannot change, and that the log is held to: anchors, the notary's own last
 * checkpoint, and the checkpoints and receipts that the verifier's user has kept.
 */
#pragma once

#include "common/config.h"
#include "verifier/findings.h"
#include "verifier/receipt.h"
#include "verifier/rows.h"

enum checkpoint_origin {
    FROM_USER, /* it must be in the log, even if a new epoch has since admitted its loss */
    FROM_RECEIPT,
    FROM_NOTARY,
    FROM_EPOCH_EVENT,
    FROM_ANCHOR,
};

struct outside_checkpoint {
    struct checkpoint checkpoint;
    enum checkpoint_origin origin;
    const char *name; /* for messages; borrowed */
};

struct outside_receipt {
    struct receipt_end end;
    const char *path; /* borrowed */
};

/* Starts as {0}. Read it all before taking the snapshot, which then has everything that it covers. */
struct outside {
    struct outside_checkpoint *checkpoints;
    struct outside_receipt *receipts;
    size_t count, receipt_count;
};

/* Every version of every anchor. A bad one is a fault. */
int outside_read_anchors(struct outside *outside, const struct config *config, const struct keyring *keyring,
                         struct findings *findings, struct error *err);

/* Adds the last checkpoint in a notary's folder, if there is one there that can be read and is this log's. */
void outside_read_notary(struct outside *outside, const char *folder, const struct keyring *keyring);

/* Each fails if the file is not one that the notary signed. The path must outlive the evidence. */
int outside_read_checkpoint(struct outside *outside, const char *path, const struct keyring *keyring,
                            struct error *err);
int outside_read_receipt(struct outside *outside, const char *path, const struct keyring *keyring, struct error *err);

/*
 * Reports the receipts whose events the snapshot lacks, what each new epoch lost, and what cannot be known. Leaves the
 * checkpoints that the log must still have, in order of size.
 */
int outside_reconcile(struct outside *outside, const struct snapshot *snapshot, const struct keyring *keyring,
                      struct findings *findings, struct error *err);

void outside_free(struct outside *outside);
