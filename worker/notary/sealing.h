/* Moves events from "unsealed" into the tree, and signs the result. */
#pragma once

#include "notary/notary.h"

/* Starts as {0}. */
struct sealing {
    struct checkpoint published; /* the last that the database is known to have */
};

/* Seals one batch. Returns the number of events in it, or -1. */
int sealing_seal_batch(const struct notary *notary, PGconn *db, struct sealing *sealing, struct error *err);

/* Begins a new epoch with the log as the database has it now, and anchors that. Returns its first checkpoint. */
int sealing_begin_epoch(const struct notary *notary, const char *reason, struct checkpoint *out, struct error *err);
