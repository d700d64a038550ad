/* Rebuilds the Merkle tree from its leaves, and holds it to the outside evidence and to every stored checkpoint. */
#pragma once

#include "verifier/outside.h"

int log_check(const struct snapshot *snapshot, const struct keyring *keyring, struct outside *outside,
              struct findings *findings, struct error *err);
