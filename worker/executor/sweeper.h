/* Runs the reaper from a worker: at its start, and then now and again, off the event loop. */
#pragma once

#include "executor/engine/host.h"

struct sweeper {
    uv_timer_t timer;
    uv_work_t work;
    struct host *host;
    bool resting;
};

void sweeper_open(struct sweeper *sweeper, struct host *host);

/* Waits for a sweep that is under way. */
void sweeper_close(struct sweeper *sweeper);
