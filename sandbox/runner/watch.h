/*
 * Watches a dry run for what would have gone otherwise on the user's machine. This guards against an honest script's
 * accidents. A program can hide from it, and gains nothing by that: its changes are shown all the same.
 */
#pragma once

#include <stdbool.h>

#define WATCH_SPACE_MS 1

/* Call after workspace_settle, and before any of the user's code runs. */
void watch_begin(void);

/*
 * Notes any file system that is full. The kernel keeps no record of that, and the program may free the space again, so
 * call this every WATCH_SPACE_MS while it runs. Returns false, having done nothing, unless watch_begin was called.
 */
bool watch_space(void);

/* Notes whether any process outlives the program. Call it once the program has ended, before the rest are killed. */
void watch_survivors(void);

/* Call when no other process is alive, and before the workspace is read. */
void watch_send_notes(void);
