#pragma once

#include "cli/command.h"
#include "common/evidence/checkpoint.h"

#define KEY_FLAG                                                                                                       \
    {                                                                                                                  \
        "key", "PUBLIC_KEY", "the notary's public key, or its file; by default this host's notary's (repeatable)", 0   \
    }

/* The keys that --key gives, or else the one in this host's notary_dir. Never one that the database offers. */
int keys_read(const struct call *call, struct keyring *keyring, struct error *err);
