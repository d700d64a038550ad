/* Checks a receipt with nothing but the notary's public key. docs/formats.md specifies the document. */
#pragma once

#include "base/json.h"
#include "evidence/checkpoint.h"

/* Returns what the receipt proves, or NULL. If source has data, it must be what the run started. */
cJSON *receipt_check(const cJSON *receipt, const struct keyring *keyring, struct span source, struct error *err);
