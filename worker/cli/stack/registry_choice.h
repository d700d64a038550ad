/* Giving the local stack's worker a registry. */
#pragma once

#include "cli/command.h"

/*
 * Asks the registry for these packages, to check it and to learn its other hosts. Then it stores the settings, and
 * restarts the worker if they have changed. manager is "pip" or "npm". Needs root.
 */
int registry_choose(const struct call *call, const char *manager, const char *url, const struct strings *names,
                    struct error *err);
