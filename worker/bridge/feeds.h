/* Reads for all viewers at once. Those that are at the same place in the same run share one feed. */
#pragma once

#include "bridge/bridge.h"

struct viewer;

struct feeds *feeds_open(struct bridge *bridge);
void feeds_add(struct feeds *feeds, struct viewer *viewer);
void feeds_remove(struct feeds *feeds, struct viewer *viewer);

/* A viewer has become ready. */
void feeds_wake(struct feeds *feeds);

/* Tells every viewer to come back, and ends it. */
void feeds_close(struct feeds *feeds);
