/* Carries a child's output while it runs, and times it. */
#pragma once

#include "child.h"
#include "protocol.h"

/* Call once, before any child is started. */
void relay_init(void);

/* A signalfd that can be read once a child has ended. */
int relay_child_signals(void);

/* Call when a stage's frames begin to come. */
void relay_prepare(void);

/* Sends FRAME_STARTED. Call it just before the child is started or released. */
void relay_start(void);

/* The end of what relay_start began, as of now. */
struct frame_exit relay_exit(int wait_status, long max_rss_kb);

/*
 * Sends the child's output, until it has ended and nothing that it started is left. With announce, FRAME_EXITED is sent
 * at the moment that it ends. If the worker hangs up, sends the remaining output and exits.
 */
struct frame_exit relay_run(struct child *child, bool announce);
