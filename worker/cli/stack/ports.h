/* The local stack's ports on loopback. Each is kept from one start to the next, unless something has taken it. */
#pragma once

#include "common/config.h"

/*
 * Chooses a port and records it, or returns -1. It is fixed, unless that is 0. Otherwise it is the recorded port, or
 * usual if there is none, or any free port if that one is in use.
 */
int ports_choose(const struct config *config, const char *name, int fixed, int usual, struct error *err);

/* 0 if none has been chosen. */
int ports_last(const struct config *config, const char *name);
