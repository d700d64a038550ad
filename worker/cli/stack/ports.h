/* The local stack's ports on loopback. Each is kept from one start to the next, unless something has taken it. */
#pragma once

#include "common/config.h"

/* Returns fixed if that is not 0; or else the last one, the usual one or any other that is free; or -1. */
int ports_choose(const struct config *config, const char *name, int fixed, int usual, struct error *err);

/* 0 if none has been chosen. */
int ports_last(const struct config *config, const char *name);
