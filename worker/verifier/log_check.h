/* Rebuilds the Merkle tree from its leaves, and compares it with the external evidence and the stored checkpoints. */
#pragma once

#include "verifier/external.h"

int log_check(const struct snapshot *snapshot, const struct keyring *keyring, struct external *external,
              struct findings *findings, struct error *err);
