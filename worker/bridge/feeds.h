/*
 * Reads new output for all viewers in one call of runmoat_bridge.read, and hands it to them. Viewers that have the same
 * principal, run, cursor and state share a feed, which the database reads once.
 */
#pragma once

#include "bridge/viewer.h"

struct feeds *feeds_open(uv_loop_t *loop, const char *database_url);

/* Starts a new viewer, and owns it from then on. */
void feeds_add(struct feeds *feeds, struct viewer *viewer);

/* Ends every viewer, with a close code that tells its client to reconnect. */
void feeds_close(struct feeds *feeds);
