/* Copies the notary's signed checkpoints to the anchors, and keeps track of the newest that is there. */
#pragma once

#include "notary/notary.h"

/* Starts as {0}. */
struct anchoring {
    char after[64];           /* the name of the newest anchor that has been read */
    struct checkpoint newest; /* its epoch is 0 if there is none */
    int64_t anchored_at;      /* that anchor's time, in seconds */
};

/* Reads the anchors that are new since the last call. One with a bad signature is skipped; the verifier reports it. */
int anchoring_catch_up(const struct notary *notary, struct anchoring *anchoring, struct error *err);

int anchoring_put(const struct notary *notary, const struct checkpoint *checkpoint, struct error *err);

/* Anchors the notary's last checkpoint if that is due. Returns 1 if it is anchored, 0 if not due, or -1. */
int anchoring_put_if_due(const struct notary *notary, PGconn *db, struct anchoring *anchoring, struct error *err);

/* Anchors the last checkpoint now, without asking the database. Returns 1, 0 if it was anchored already, or -1. */
int anchoring_flush(const struct notary *notary, struct anchoring *anchoring, struct error *err);
