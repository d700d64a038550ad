/* Runs the reaper from a worker: at its start, and then now and again, off the event loop. */
#pragma once

#include "executor/engine/host.h"

struct reap_timer {
    uv_timer_t timer;
    uv_work_t work;
    struct host *host;
    bool resting;
};

void reap_timer_open(struct reap_timer *reap_timer, struct host *host);

/* Waits for a sweep that is under way. */
void reap_timer_close(struct reap_timer *reap_timer);
