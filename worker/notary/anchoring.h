/* The notary's dealings with its anchors. */
#pragma once

#include "notary/notary.h"

/* Starts as {0}. */
struct anchoring {
    char after[64];           /* the name of the newest anchor that has been read */
    struct checkpoint newest; /* its epoch is 0 if there is none */
    int64_t anchored_at;      /* that anchor's time, in seconds */
};

/* Reads the anchors that have come since. Those that the notary's key did not sign are for the verifier to name. */
int anchoring_catch_up(const struct notary *notary, struct anchoring *anchoring, struct error *err);

int anchoring_put(const struct notary *notary, const struct checkpoint *checkpoint, struct error *err);

/* Anchors the notary's last checkpoint if that is due. Returns 1 if it is anchored, 0 if not due, or -1. */
int anchoring_step(const struct notary *notary, PGconn *db, struct anchoring *anchoring, struct error *err);

/* The same, but now, and whatever the database says. Returns 0 if no signed checkpoint was waiting. */
int anchoring_flush(const struct notary *notary, struct anchoring *anchoring, struct error *err);

bool checkpoint_is_after(const struct checkpoint *a, const struct checkpoint *b);
