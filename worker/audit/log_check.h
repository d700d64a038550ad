/* Rebuilds the Merkle tree from its leaves, and holds it to every anchor and every stored checkpoint. */
#pragma once

#include "audit/findings.h"
#include "audit/rows.h"
#include "base/config.h"
#include "evidence/checkpoint.h"

/* Starts as {0}. */
struct anchored {
    struct checkpoint *items; /* every anchor version that the notary signed */
    size_t count;
};

/* Read them before taking the snapshot, which then has all that they cover. The caller frees out->items. */
int log_check_read_anchors(const struct config *config, const struct keyring *keyring, struct anchored *out,
                           struct findings *findings, struct error *err);

int log_check(const struct snapshot *snapshot, const struct keyring *keyring, struct anchored *anchored,
              struct findings *findings, struct error *err);
